// People explore or return, as in Song, Koren, Wang and Barabasi's model of mobility: the more places someone knows,
// the less they explore. Trips fall off as a power of distance, and each category has its hours.
#include "models/data/city.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "models/data/stamp.h"
#include "runtime/error.h"
#include "runtime/random.h"
#include "runtime/threads.h"

namespace poise {
namespace {

constexpr int64_t kMostCheckins = 1'000'000'000;
constexpr Location kCentre{45, 10};
constexpr double kKmPerDegree = 111.2;
constexpr int16_t kOffsetMinutes = 60;
constexpr Instant kFirstDay = 19723 * kDay;  // Monday 1 January 2024
constexpr int kDays = 364;
constexpr int kAttempts = 12;  // to find a place that suits the hour

struct Category {
  const char* name;
  double share;
  double peak_hour;
  double spread_hours;
  double weekend;  // its draw at weekends against weekdays
};

constexpr std::array<Category, 12> kCategories{{{"Home", 0, 22.5, 2.5, 1.2},
                                                {"Office", 12, 9, 2, 0.1},
                                                {"Cafe", 12, 9, 2.5, 0.9},
                                                {"Station", 5, 8, 1.5, 0.4},
                                                {"Lunch spot", 13, 12.5, 1.2, 0.6},
                                                {"Shop", 16, 15.5, 3, 1.6},
                                                {"Grocery", 7, 17.5, 2, 1.2},
                                                {"Gym", 4, 18.5, 1.8, 0.7},
                                                {"Park", 5, 14, 3, 2.5},
                                                {"Museum", 3, 13.5, 2.2, 2.5},
                                                {"Restaurant", 14, 19.5, 1.6, 1.4},
                                                {"Bar", 9, 22.5, 2, 2}}};
constexpr int kHome = 0;

// Draws an index in proportion to its weight.
class Lottery {
 public:
  void add(double weight) { sums_.push_back(total() + weight); }
  double total() const { return sums_.empty() ? 0 : sums_.back(); }
  int32_t draw(Random& random) const {
    return static_cast<int32_t>(std::lower_bound(sums_.begin(), sums_.end() - 1, random.uniform() * total()) -
                                sums_.begin());
  }

 private:
  std::vector<double> sums_;
};

struct Neighbourhood {
  double east_km = 0;
  double north_km = 0;
  std::vector<int32_t> places;
  Lottery by_appeal;
  Lottery trips;  // over neighbourhoods
};

std::string numbered(char prefix, int64_t index, int64_t count) {
  return fmt::format("{}{:0{}}", prefix, index + 1, fmt::formatted_size("{}", count));
}

class City {
 public:
  City(CitySize size, Random& random, std::vector<Place>& places)
      : homes_(std::min(size.users / 2, size.places / 10)),
        neighbourhoods_(std::clamp(static_cast<int>(std::sqrt(size.places) / 2), 1, 1024)) {
    const double radius_km = 1.2 * std::sqrt(neighbourhoods_.size());
    for (size_t index = 0; index < neighbourhoods_.size(); ++index) {
      neighbourhoods_[index].east_km = radius_km * random.normal() / 2;
      neighbourhoods_[index].north_km = radius_km * random.normal() / 2;
      by_size_.add(1 / std::sqrt(static_cast<double>(index) + 1));
    }
    Lottery categories;
    for (const Category& category : kCategories) categories.add(category.share);
    for (int32_t place = 0; place < size.places; ++place) {
      // The first places are homes; the next give every neighbourhood something to visit.
      const int32_t rank = place - homes_;
      area_of_.push_back(rank >= 0 && rank < std::ssize(neighbourhoods_) ? rank : by_size_.draw(random));
      category_of_.push_back(rank < 0 ? kHome : categories.draw(random));
      Neighbourhood& area = neighbourhoods_[area_of_.back()];
      const double north = area.north_km + 0.35 * random.normal();
      const double east = (area.east_km + 0.35 * random.normal()) / std::cos(kCentre.latitude * std::numbers::pi / 180);
      places.push_back({numbered('p', place, size.places),
                        {kCentre.latitude + north / kKmPerDegree, kCentre.longitude + east / kKmPerDegree},
                        kCategories[category_of_.back()].name});
      if (rank < 0) continue;
      area.places.push_back(place);
      area.by_appeal.add(std::min(std::pow(random.uniform(), -1 / 1.1), 1000.0));
    }
    for (Neighbourhood& from : neighbourhoods_) {
      for (const Neighbourhood& to : neighbourhoods_) {
        const double km = std::hypot(from.east_km - to.east_km, from.north_km - to.north_km);
        from.trips.add(std::sqrt(to.by_appeal.total()) * std::pow(0.5 + km, -2.6));
      }
    }
    tabulate_rhythms();
  }

  // Fills one user's check-ins.
  void live(int32_t user, Random random, std::span<Checkin> checkins) const {
    draw_times(random, checkins);
    const int32_t home_area = user < homes_ ? area_of_[user] : by_size_.draw(random);
    const int32_t work_area = neighbourhoods_[home_area].trips.draw(random);
    std::array<double, kCategories.size()> taste{};
    for (double& liking : taste) liking = random.uniform(0.15, 1);
    const double curiosity = random.uniform(0.6, 1.1);
    int known = 0;
    for (int64_t index = 0; index < std::ssize(checkins); ++index) {
      Checkin& checkin = checkins[index];
      const int hour = hour_of_week(checkin.local_time());
      const bool on_an_outing = index > 0 && checkin.time - checkins[index - 1].time < 6 * kHour;
      const bool at_work = hour < 5 * 24 && hour % 24 >= 8 && hour % 24 < 17;
      const int32_t from = on_an_outing ? area_of_[checkins[index - 1].place] : at_work ? work_area : home_area;
      const bool explores = index == 0 || random.uniform() < curiosity * std::pow(known, -0.25);
      known += explores ? 1 : 0;
      for (int attempt = 0; attempt < kAttempts; ++attempt) {
        if (explores) {
          const Neighbourhood& area = neighbourhoods_[neighbourhoods_[from].trips.draw(random)];
          checkin.place = area.places[area.by_appeal.draw(random)];
        } else {
          checkin.place = user < homes_ && random.below(8) == 0 ? user : checkins[random.below(index)].place;
        }
        const int category = category_of_[checkin.place];
        if (random.uniform() < rhythm_[category][hour] * taste[category]) break;
      }
    }
  }

  int32_t area_of(int32_t place) const { return area_of_[place]; }
  size_t area_count() const { return neighbourhoods_.size(); }

 private:
  void tabulate_rhythms() {
    for (int hour = 0; hour < 168; ++hour) {
      double activity = 0;
      for (size_t index = 0; index < kCategories.size(); ++index) {
        const Category& category = kCategories[index];
        const double away = std::remainder(hour % 24 + 0.5 - category.peak_hour, 24) / category.spread_hours;
        const double day = (hour >= 5 * 24 ? category.weekend : 1) / std::max(category.weekend, 1.0);
        rhythm_[index][hour] = 0.01 + day * std::exp(-away * away / 2);
        activity += category.share * rhythm_[index][hour];
      }
      hours_[hour >= 5 * 24 ? 1 : 0].add(activity);
    }
  }

  // Check-ins come in bursts: a day that has one tends to have more, and so does the next day.
  void draw_times(Random& random, std::span<Checkin> checkins) const {
    int day = random.below(kDays);
    for (Checkin& checkin : checkins) {
      const double chance = random.uniform();
      day = chance < 0.55 ? day : chance < 0.8 ? (day + 1) % kDays : random.below(kDays);
      const int hour = hours_[day % 7 >= 5 ? 1 : 0].draw(random) % 24;
      checkin = {kFirstDay + day * kDay + hour * kHour + random.below(3600) * kSecond - kOffsetMinutes * kMinute, 0,
                 kOffsetMinutes};
    }
    std::ranges::sort(checkins, {}, &Checkin::time);
    for (size_t index = 1; index < checkins.size(); ++index) {
      checkins[index].time = std::max(checkins[index].time, checkins[index - 1].time + kSecond);
    }
  }

  int32_t homes_;  // place i is the home of user i
  std::vector<Neighbourhood> neighbourhoods_;
  Lottery by_size_;
  std::vector<int32_t> area_of_;
  std::vector<int> category_of_;
  std::array<std::array<double, 168>, kCategories.size()> rhythm_{};
  std::array<Lottery, 2> hours_;  // weekdays and weekends
};

// Log-normal activity, with at least one check-in each.
std::vector<int64_t> deal_checkins(CitySize size, Random& random) {
  std::vector<double> sums(size.users);
  double total = 0;
  for (double& sum : sums) sum = total += std::exp(0.9 * random.normal());
  std::vector<int64_t> offsets{0};
  for (int32_t user = 0; user < size.users; ++user) {
    offsets.push_back(user + 1 + std::llround(static_cast<double>(size.checkins - size.users) * (sums[user] / total)));
  }
  return offsets;
}

// Moves a spare check-in to each place that has none: from its own neighbourhood if possible.
void visit_every_place(Log& log, const City& city, Random& random) {
  std::vector<int32_t> counts = log.checkins_per_place();
  std::vector<std::vector<int32_t>> unvisited(city.area_count());
  for (int32_t place = 0; place < log.place_count(); ++place) {
    if (counts[place] == 0) unvisited[city.area_of(place)].push_back(place);
  }
  const auto move_to_one_of = [&](Checkin& checkin, std::vector<int32_t>& places) {
    if (places.empty() || counts[checkin.place] < 2) return;
    --counts[checkin.place];
    checkin.place = places.back();
    counts[checkin.place] = 1;
    places.pop_back();
  };
  for (int64_t attempt = 0; attempt < 20 * int64_t{log.place_count()}; ++attempt) {
    Checkin& checkin = log.checkins[random.below(std::ssize(log.checkins))];
    move_to_one_of(checkin, unvisited[city.area_of(checkin.place)]);
  }
  std::vector<int32_t> rest;
  for (const std::vector<int32_t>& places : unvisited) rest.insert(rest.end(), places.begin(), places.end());
  for (Checkin& checkin : log.checkins) move_to_one_of(checkin, rest);
}

}  // namespace

Log make_city(CitySize size, uint64_t seed, int threads) {
  if (size.users < 1 || size.places < 1 || size.checkins < std::max(size.users, size.places) ||
      size.checkins > kMostCheckins) {
    throw InputError(fmt::format("a city needs a user, a place, a check-in for each of them, and at most {} check-ins",
                                 kMostCheckins));
  }
  Log log;
  Random random({seed, Purpose::kCity});
  const City city(size, random, log.places);
  for (int32_t user = 0; user < size.users; ++user) log.users.push_back(numbered('u', user, size.users));
  log.offsets = deal_checkins(size, random);
  log.checkins.resize(size.checkins);
  run_workers(threads, [&](Worker worker) {
    const Span users = worker.share(size.users);
    for (auto user = static_cast<int32_t>(users.begin); user < users.end; ++user) {
      city.live(user, Random({seed, Purpose::kCity, static_cast<uint32_t>(user) + 1}),
                std::span(log.checkins).subspan(log.offsets[user], log.span_of(user).size()));
    }
  });
  visit_every_place(log, city, random);
  return log;
}

}  // namespace poise
