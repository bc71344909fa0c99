// Rows are grouped twice by counting sort: by place for its location and category, and by user for the log.
#include <zlib.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <tuple>
#include <utility>

#include "models/data/rows.h"
#include "runtime/random.h"
#include "runtime/threads.h"

namespace poise {
namespace {

constexpr auto kHalfTurn = static_cast<int64_t>(180 * Row::kUnitsPerDegree);

template <class Item>
struct Groups {
  std::vector<int64_t> offsets;
  std::vector<Item> items;

  std::span<Item> operator[](int64_t group) {
    return std::span(items).subspan(offsets[group], offsets[group + 1] - offsets[group]);
  }

  // Calls body(group) in parallel, with about as many items for each worker.
  template <class Body>
  void for_each(int threads, const Body& body) {
    run_workers(threads, [&](Worker worker) {
      const Span share = worker.share(std::ssize(items));
      for (auto at = std::ranges::lower_bound(offsets, share.begin); *at < share.end; ++at) body(at - offsets.begin());
    });
  }
};

template <class Make>
auto group_rows(const Rows& rows, int32_t Row::* key, size_t group_count, int threads, const Make& make) {
  const auto for_rows = [&](Worker worker, const auto& body) {
    const Span share = worker.share(std::ssize(rows.blocks));
    for (int64_t block = share.begin; block < share.end; ++block) std::ranges::for_each(rows.blocks[block], body);
  };
  std::vector<std::vector<int64_t>> next(threads, std::vector<int64_t>(group_count));
  run_workers(threads,
              [&](Worker worker) { for_rows(worker, [&](const Row& row) { ++next[worker.index][row.*key]; }); });
  Groups<decltype(make(Row{}))> groups{.offsets = {0}};
  for (size_t group = 0; group < group_count; ++group) {
    int64_t end = groups.offsets.back();
    for (std::vector<int64_t>& counts : next) end += std::exchange(counts[group], end);
    groups.offsets.push_back(end);
  }
  groups.items.resize(groups.offsets.back());
  run_workers(threads, [&](Worker worker) {
    for_rows(worker, [&](const Row& row) { groups.items[next[worker.index][row.*key]++] = make(row); });
  });
  return groups;
}

struct Sighting {
  int32_t latitude;
  int32_t longitude;
  int32_t category;
};

template <class Item, class Value>
double median(std::span<Item> items, const Value& value) {
  const auto middle = items.begin() + items.size() / 2;
  const auto first = std::invoke(value, items.front());
  if (std::ranges::all_of(items, [&](const Item& item) { return std::invoke(value, item) == first; }))
    return static_cast<double>(first);
  std::ranges::nth_element(items, middle, {}, value);
  const auto below = items.size() % 2 == 1 ? middle : std::ranges::max_element(items.begin(), middle, {}, value);
  return (static_cast<double>(std::invoke(value, *below)) + static_cast<double>(std::invoke(value, *middle))) / 2;
}

Location median_location(std::span<Sighting> sightings) {
  const auto unknown =
      std::ranges::partition(sightings, [](const Sighting& one) { return one.latitude != Row::kNoCoordinate; });
  sightings = sightings.first(sightings.size() - unknown.size());
  if (sightings.empty()) return {};
  // Rows on both sides of the date line are counted eastwards from Greenwich, so that they lie together.
  const bool near_date_line =
      std::ranges::all_of(sightings, [](const Sighting& one) { return std::abs(one.longitude) > kHalfTurn / 2; });
  const double longitude = median(sightings, [&](const Sighting& one) {
    return one.longitude + (near_date_line && one.longitude < 0 ? 2 * kHalfTurn : 0);
  });
  return {median(sightings, &Sighting::latitude) / Row::kUnitsPerDegree,
          (longitude > kHalfTurn ? longitude - 2 * kHalfTurn : longitude) / Row::kUnitsPerDegree};
}

// A blank is no category; ties go to the first in byte order.
int32_t commonest_category(std::span<Sighting> sightings) {
  if (!std::ranges::is_sorted(sightings, {}, &Sighting::category))
    std::ranges::sort(sightings, {}, &Sighting::category);
  int32_t best = 0;
  int64_t best_count = 0;
  for (auto first = sightings.begin(); first != sightings.end();) {
    const auto last = std::ranges::upper_bound(first, sightings.end(), first->category, {}, &Sighting::category);
    if (first->category != 0 && last - first > best_count)
      std::tie(best, best_count) = std::pair(first->category, last - first);
    first = last;
  }
  return best;
}

bool varies(std::span<Sighting> sightings, int32_t Sighting::* field, int32_t unknown) {
  const auto first = std::ranges::find_if(sightings, [&](int32_t value) { return value != unknown; }, field);
  return std::ranges::any_of(
      first, sightings.end(), [&](int32_t value) { return value != unknown && value != (*first).*field; }, field);
}

std::vector<Place> describe_places(Rows& rows, int threads, ReadReport& report) {
  auto sightings = group_rows(rows, &Row::place, rows.places.size(), threads,
                              [](const Row& row) { return Sighting{row.latitude, row.longitude, row.category}; });
  report.rows = std::ssize(sightings.items);
  std::atomic<int64_t> several_locations = 0;
  std::atomic<int64_t> several_categories = 0;
  report.rows_without_location = std::ranges::count(sightings.items, Row::kNoCoordinate, &Sighting::latitude);
  std::vector<Place> places(rows.places.size());
  sightings.for_each(threads, [&](int64_t place) {
    places[place] = {std::move(rows.places[place]), median_location(sightings[place]),
                     rows.categories[commonest_category(sightings[place])]};
    if (varies(sightings[place], &Sighting::latitude, Row::kNoCoordinate) ||
        varies(sightings[place], &Sighting::longitude, Row::kNoCoordinate))
      ++several_locations;
    if (varies(sightings[place], &Sighting::category, 0)) ++several_categories;
  });
  report.places_with_several_locations = several_locations;
  report.places_with_several_categories = several_categories;
  return places;
}

// Returns how many places the table lacks.
int64_t apply_table(std::vector<Place>& places, Rows table, int threads) {
  ReadReport ignored;
  const std::vector<Place> listed = describe_places(table, threads, ignored);
  return std::ranges::count_if(places, [&](Place& place) {
    const auto found = std::ranges::lower_bound(listed, place.id, {}, &Place::id);
    if (found == listed.end() || found->id != place.id) return true;
    if (found->location.known()) place.location = found->location;
    if (!found->category.empty()) place.category = found->category;
    return false;
  });
}

// Times from a hash of the user's and the place's IDs and of the repeat's number, so that repeats stay apart and no
// other row matters.
void invent_order(std::span<Checkin> checkins, const std::string& user, const std::vector<Place>& places) {
  const auto hash = [](const std::string& id) {
    return crc32_z(0, reinterpret_cast<const Bytef*>(id.data()), id.size());
  };
  std::ranges::sort(checkins, {}, &Checkin::place);
  for (uint32_t at = 0, repeat = 0; at < checkins.size(); ++at) {
    repeat = at > 0 && checkins[at].place == checkins[at - 1].place ? repeat + 1 : 0;
    const RandomWords words = random_words({hash(user), Purpose::kSample, repeat}, hash(places[checkins[at].place].id));
    checkins[at].time = (int64_t{words.word[0]} << 16) + (words.word[1] >> 16);
    checkins[at].offset = 0;
  }
}

// For UTC stamps with nothing to say what the local time was. Returns how many check-ins that concerned.
int64_t shift_by_longitude(std::span<Checkin> checkins, const std::vector<Place>& places) {
  const auto user_longitude = [&] {
    std::vector<double> known;
    for (const Checkin& checkin : checkins) {
      if (places[checkin.place].location.known()) known.push_back(places[checkin.place].location.longitude);
    }
    return known.empty() ? 0 : median(std::span(known), std::identity{});
  };
  std::optional<double> fallback;
  int64_t count = 0;
  for (Checkin& checkin : checkins) {
    if (checkin.offset != Row::kNoOffset) continue;
    const Location& location = places[checkin.place].location;
    if (!location.known() && !fallback) fallback = user_longitude();
    checkin.offset =
        static_cast<int16_t>(60 * std::lround((location.known() ? location.longitude : fallback.value_or(0)) / 15));
    ++count;
  }
  return count;
}

}  // namespace

Log clean(Rows rows, std::optional<Rows> table, int threads, ReadReport& report) {
  Log log{.timed = rows.timed};
  log.places = describe_places(rows, threads, report);
  if (table) report.places_not_in_table = apply_table(log.places, std::move(*table), threads);
  auto checkins = group_rows(rows, &Row::user, rows.users.size(), threads,
                             [](const Row& row) { return Checkin{row.time, row.place, row.offset, row.part}; });
  rows.blocks.clear();
  checkins.for_each(threads, [&](int64_t user) {
    if (!rows.timed) invent_order(checkins[user], rows.users[user], log.places);
    // Of duplicates the first is kept: that of the earliest part, and with a known offset if any has one.
    const auto key = [](const Checkin& one) { return std::tuple(one.time, one.place, one.part, -one.offset); };
    if (!std::ranges::is_sorted(checkins[user], {}, key)) std::ranges::sort(checkins[user], {}, key);
  });
  log.users = std::move(rows.users);
  log.offsets = std::move(checkins.offsets);
  log.checkins = std::move(checkins.items);
  log.keep_checkins([&](int32_t user, int64_t index) {
    return index == log.offsets[user] || log.checkins[index].time != log.checkins[index - 1].time ||
           log.checkins[index].place != log.checkins[index - 1].place;
  });
  report.duplicates = report.rows - std::ssize(log.checkins);
  for (int32_t user = 0; user < log.user_count(); ++user) {
    const Span span = log.span_of(user);
    report.rows_timed_by_longitude +=
        shift_by_longitude(std::span(log.checkins).subspan(span.begin, span.size()), log.places);
  }
  return log;
}

}  // namespace poise
