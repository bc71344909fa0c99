#include "models/comparison/external.h"

#include <fmt/format.h>

#include <ranges>
#include <utility>

#include "models/data/side_table.h"
#include "runtime/error.h"

namespace poise {
namespace {

struct Entry {
  int32_t place;
  double score;
};

int32_t find_place(const Log& log, std::string_view id) {
  const auto found = std::ranges::lower_bound(log.places, id, {}, &Place::id);
  return found != log.places.end() && found->id == id ? static_cast<int32_t>(found - log.places.begin()) : -1;
}

std::vector<std::vector<Entry>> read_scores(const std::string& path, const Split& split) {
  std::vector<std::vector<Entry>> lists(split.test.size());
  const auto recognise = [](std::string_view text) {
    try {
      return detect_layout(text, "user=query,category=score", {kPlace});
    } catch (const InputError&) {
      throw InputError("it needs a header with the columns query, place and score");
    }
  };
  read_side_table(path, "", recognise, [&](const Layout& layout, const Fields& fields) {
    const std::string_view id = fields[layout.columns[kPlace]];
    const double query = parse_number(fields[layout.columns[kUser]]).value_or(0);
    const double score = parse_number(fields[layout.columns[kCategory]]).value_or(NAN);
    int32_t place = find_place(split.log, id);
    if (place < 0 && id.starts_with('\''))
      place = find_place(split.log, id.substr(1));  // as CSV output guards a formula
    if (!(query >= 1 && query <= static_cast<double>(split.test.size() + split.validation.size()) &&
          query == std::floor(query))) {
      throw InputError(fmt::format("there is no query {}; give `poise split` and this command the same data and flags",
                                   in_quotes(fields[layout.columns[kUser]])));
    }
    if (place < 0) throw InputError(fmt::format("the split has no place {}", in_quotes(id)));
    if (!std::isfinite(score))
      throw InputError(
          fmt::format("the score {} is not a finite number", in_quotes(fields[layout.columns[kCategory]])));
    if (const auto index = static_cast<size_t>(query) - 1; index < lists.size()) lists[index].push_back({place, score});
  });
  return lists;
}

}  // namespace

std::vector<QueryRank> rank_external(const std::string& path, const Split& split, const Rivals& rivals) {
  constexpr double kUnlisted = -HUGE_VAL;
  const std::vector<std::vector<Entry>> lists = read_scores(path, split);
  std::vector<double> scores(split.log.places.size(), kUnlisted);
  std::vector<QueryRank> ranks;
  Visits visits(split.log);
  for (const Query& query : split.test) {
    const std::vector<Entry>& list = lists[ranks.size()];
    const size_t number = test_query_number(ranks.size());
    if (list.empty())
      throw InputError(fmt::format("{} has no scores for query {}; every test query needs some", path, number));
    for (const Entry& entry : list) {
      if (std::exchange(scores[entry.place], entry.score) == kUnlisted) continue;
      throw InputError(
          fmt::format("{} scores {} twice for query {}", path, in_quotes(split.log.places[entry.place].id), number));
    }
    const int32_t answer = split.log.checkins[query.answer].place;
    const auto is_ahead = [&](int32_t place) {
      return scores[place] > scores[answer] || (scores[place] == scores[answer] && place < answer);
    };
    visits.move_to(query.history);
    const bool sampled = rivals.count() > 0;
    const int64_t ahead = sampled ? std::ranges::count_if(rivals.of(query.user), is_ahead)
                                  : std::ranges::count_if(std::views::iota(0, split.log.place_count()), is_ahead);
    const int64_t known_ahead = sampled ? 0 : std::ranges::count_if(visits.places(), is_ahead);
    ranks.push_back(
        {static_cast<int32_t>(1 + ahead), static_cast<int32_t>(1 + ahead - known_ahead), visits.contains(answer)});
    for (const Entry& entry : list) scores[entry.place] = kUnlisted;
  }
  return ranks;
}

}  // namespace poise
