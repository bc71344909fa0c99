#include "models/training/census.h"

#include <algorithm>
#include <set>

namespace poise {

Census::Census(const Log& training, std::vector<std::string> dropped)
    : places(training.places),
      checkins(training.checkins_per_place()),
      visitors(training.visitors_per_place()),
      is_new(places.size()),
      dropped_places(std::move(dropped)),
      users(training.users) {
  list_categories();
  for (int32_t user = 0; user < user_count(); ++user) {
    const Span span = training.span_of(user);
    const Checkin last = span.empty() ? Checkin{.time = kNever} : training.checkins[span.end - 1];
    last_times.push_back(last.time);
    last_places.push_back(last.place);
  }
}

std::vector<Point> Census::points() const {
  std::vector<Point> all(places.size());
  std::ranges::transform(places, all.begin(), [](const Place& place) { return place.location.point(); });
  return all;
}

void Census::list_categories() {
  std::set<std::string_view> names;
  for (const Place& place : places) names.insert(place.category);
  names.erase("");
  categories = {names.begin(), names.end()};
}

std::vector<int32_t> Census::share_places_with(Log& log) {
  Census merged;
  std::vector<int32_t> from_census;
  std::vector<int32_t> from_log;
  while (from_census.size() < places.size() || from_log.size() < log.places.size()) {
    const size_t ours = from_census.size();
    const size_t theirs = from_log.size();
    const int order = ours == places.size()         ? 1
                      : theirs == log.places.size() ? -1
                                                    : places[ours].id.compare(log.places[theirs].id);
    const bool known = order <= 0;
    if (known) from_census.push_back(merged.place_count());
    if (order >= 0) from_log.push_back(merged.place_count());
    Place& place = merged.places.emplace_back(known ? places[ours] : log.places[theirs]);
    if (order == 0 && !place.location.known()) place.location = log.places[theirs].location;
    if (order == 0 && place.category.empty()) place.category = log.places[theirs].category;
    merged.checkins.push_back(known ? checkins[ours] : 0);
    merged.visitors.push_back(known ? visitors[ours] : 0);
    merged.is_new.push_back(!known || is_new[ours]);
  }
  log.places = places = std::move(merged.places);
  checkins = std::move(merged.checkins);
  visitors = std::move(merged.visitors);
  is_new = std::move(merged.is_new);
  for (int32_t& place : last_places) place = from_census[place];
  for (Checkin& checkin : log.checkins) checkin.place = from_log[checkin.place];
  return from_census;
}

}  // namespace poise
