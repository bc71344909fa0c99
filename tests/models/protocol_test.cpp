// The protocols are written again here, naively and from their description, and compared on random logs.
#include "models/data/protocol.h"

#include <fmt/core.h>

#include <map>
#include <set>

#include "models/data/rivals.h"
#include "runtime/random.h"
#include "tests/support/fixtures.h"

namespace poise {
namespace {

struct Event {
  std::string user;
  Instant time;
  std::string place;
  int part = 0;
  int run = 0;

  auto operator<=>(const Event&) const = default;
};
using Events = std::vector<Event>;

// Coarse times, so that ties and gaps of exactly 24 hours are common.
Log random_log(Random& random) {
  std::string text = "user,place,time\n";
  for (int row = 0; row < 900; ++row) {
    text += fmt::format("u{},p{},{}\n", random.below(1 + random.below(30)), random.below(1 + random.below(45)),
                        1'300'000'000 + 43'200 * random.below(70));
  }
  return parse_log(text);
}

Events events_of(const Log& log) {
  Events events;
  for (int32_t user = 0; user < log.user_count(); ++user) {
    for (const Checkin& one : log.slice(log.span_of(user))) {
      events.push_back({log.users[user], one.time, log.places[one.place].id, static_cast<int>(one.part)});
    }
  }
  return events;
}

void keep_common(Events& events, std::string Event::* key, std::string Event::* distinct) {
  std::map<std::string, std::set<std::string>> seen;
  for (size_t at = 0; at < events.size(); ++at)
    seen[events[at].*key].insert(distinct != nullptr ? events[at].*distinct : std::to_string(at));
  std::erase_if(events, [&](const Event& event) { return seen[event.*key].size() < 10; });
}

void keep_runs(Events& events, int shortest) {
  std::map<int, int> lengths;
  for (size_t at = 0, run = 0; at < events.size(); ++at) {
    if (at == 0 || events[at].user != events[at - 1].user || events[at].time - events[at - 1].time > kDay) ++run;
    ++lengths[events[at].run = static_cast<int>(run)];
  }
  std::erase_if(events, [&](const Event& event) { return lengths[event.run] < shortest; });
}

Events naive_split(Events events, std::string_view name) {
  const bool temn = name.starts_with("temn");
  const bool per_user = temn || name == "asppa";
  if (name != "time") {
    keep_common(events, &Event::place, name == "asppa" ? &Event::user : nullptr);
    keep_common(events, &Event::user, per_user ? &Event::place : nullptr);
  }
  keep_runs(events, name == "temn-sequential" ? 5 : 1);
  for (Event& event : events) {
    int64_t total = 0;
    int64_t before = 0;
    for (const Event& other : events) {
      if (per_user && other.user != event.user) continue;
      ++total;
      before += std::tie(other.time, other.user, other.place) < std::tie(event.time, event.user, event.place) ? 1 : 0;
    }
    event.part = before < total * (temn ? 70 : 80) / 100 ? 0 : before < total * (temn ? 85 : 90) / 100 ? 1 : 2;
  }
  keep_runs(events, name == "trajectory" ? 2 : 1);
  return events;
}

bool is_query(const Events& events, size_t at, std::string_view name) {
  const auto continues_run = [&](size_t index) {
    return index > 0 && index < events.size() && events[index].run == events[index - 1].run;
  };
  if (name == "temn-sequential") return continues_run(at);
  if (name != "trajectory") return at > 0 && events[at - 1].user == events[at].user;
  bool user_seen = false;
  bool place_seen = false;
  for (size_t other = 0; other < events.size(); ++other) {
    if (events[other].part != 0 || !continues_run(other)) continue;
    user_seen = user_seen || events[other].user == events[at].user;
    place_seen = place_seen || events[other].place == events[at].place;
  }
  return continues_run(at) && !continues_run(at + 1) && user_seen && place_seen;
}

// Each query as its answer's index, then those of its history.
std::vector<std::vector<int64_t>> naive_queries(const Events& events, std::string_view name, int part) {
  std::vector<std::vector<int64_t>> queries;
  for (int64_t at = 0; at < std::ssize(events); ++at) {
    if (events[at].part != part || !is_query(events, at, name)) continue;
    queries.push_back({at});
    for (int64_t other = 0; other < at; ++other) {
      const bool allowed =
          name == "temn" ? events[other].part == 0 : name != "temn-sequential" || events[other].run == events[at].run;
      if (allowed && events[other].user == events[at].user && events[other].time < events[at].time)
        queries.back().push_back(other);
    }
  }
  return queries;
}

std::vector<std::vector<int64_t>> listed(const std::vector<Query>& queries) {
  std::vector<std::vector<int64_t>> lists;
  for (const Query& query : queries) {
    lists.push_back({query.answer});
    for (int64_t at = query.history.begin; at < query.history.end; ++at) lists.back().push_back(at);
  }
  return lists;
}

TEST_SUITE("data") {
  TEST_CASE("each protocol matches its naive twin") {
    Random random({6});
    for (int trial = 0; trial < 8; ++trial) {
      const Log log = random_log(random);
      for (const Protocol& protocol : protocols()) {
        INFO(std::string(protocol.name), " in trial ", trial);
        const Split split = split_log(log, protocol);
        Events expected = naive_split(events_of(log), protocol.name);
        CHECK_FALSE(split.test.empty());
        CHECK(listed(split.validation) == naive_queries(expected, protocol.name, 1));
        CHECK(listed(split.test) == naive_queries(expected, protocol.name, 2));
        for (Event& event : expected) event.run = 0;
        CHECK(events_of(split.log) == expected);
        CHECK(split.log.places.size() + split.dropped_places.size() == log.places.size());
      }
    }
  }

  TEST_CASE("given parts are kept as they are, and must be in order") {
    const Folder folder;
    const auto split_files = [&](const char* training) {
      ReadReport report;
      const std::string header = "user,place,time\n";
      return split_log(read_log({{folder.write("a", header + training)},
                                 {folder.write("b", header + "u,p,2012-01-02\nu,q,2012-01-03\n"), Part::kValidation},
                                 {folder.write("c", header + "u,q,2012-01-03\nu,p,2012-01-04\n"), Part::kTest}},
                                {}, report),
                       find_protocol("asppa"), {.parts_given = true});
    };
    const Split split = split_files("u,p,2012-01-01\nu,p,2012-01-02\n");
    CHECK(listed(split.validation) == std::vector<std::vector<int64_t>>{{2, 0, 1}});
    CHECK(listed(split.test) == std::vector<std::vector<int64_t>>{{3, 0, 1, 2}});
    CHECK(refusal([&] { split_files("u,p,2012-01-05\n"); }) ==
          doctest::Contains("user 'u' has a training check-in after a test one"));
  }

  TEST_CASE("rivals are distinct places that the user never visits, or all of those") {
    Random random({7});
    const Log log = random_log(random);
    const Rivals rivals(log, 20, 1, 1);
    const Rivals on_three_threads(log, 20, 1, 3);
    const PackedLists visited = sorted_visits(log);
    for (int32_t user = 0; user < log.user_count(); ++user) {
      std::set<int32_t> all(visited[user].begin(), visited[user].end());
      all.insert(rivals.of(user).begin(), rivals.of(user).end());
      CHECK(all.size() == visited[user].size() + rivals.of(user).size());
      CHECK(all.size() == std::min(visited[user].size() + 20, log.places.size()));
      CHECK(std::ranges::equal(rivals.of(user), on_three_threads.of(user)));
    }
    CHECK_FALSE(std::ranges::equal(rivals.of(5), Rivals(log, 20, 2, 1).of(5)));
  }
}

}  // namespace
}  // namespace poise
