#pragma once

#include <cmath>

#include "kernels/pair_loss/pair_loss.h"
#include "kernels/selftest/trial.h"

namespace poise {

// A random pairwise model, and its scores in float64.
struct PairCase {
  Table users;
  Table places;
  Table links;
  std::vector<Point> locations;
  PairModel device;

  PairCase(Trial& trial, bool metric, bool linked)
      : users(trial.centred(trial.sizes.users, trial.sizes.dim)),
        places(trial.centred(trial.sizes.places, trial.sizes.dim)),
        links(trial.centred(trial.sizes.places, trial.sizes.dim)),
        locations(trial.sizes.places) {
    for (Point& point : locations) point = point_in_town(trial.random);
    device = {
        {metric}, trial.upload(users), trial.upload(places),        linked ? trial.upload(links) : Matrix<float>{},
        0.25F,    linked ? 0.25F : 0,  trial.upload(locations).data};
  }

  double similarity(const Table& left, int32_t row, const Table& right, int32_t place) const {
    double sum = 0;
    for (int at = 0; at < left.columns; ++at)
      sum +=
          device.similarity.metric ? -std::pow(left(row, at) - right(place, at), 2) : left(row, at) * right(place, at);
    return sum;
  }

  double score(int32_t user, int32_t last, int32_t place) const {
    if (last < 0) return similarity(users, user, places, place);
    return (0.25 * similarity(users, user, places, place) + 0.75 * similarity(links, last, links, place)) *
           std::pow(1 + chord_km(locations[last], locations[place], std::expm1(1.5)), device.trip_power);
  }
};

// A place for each of `count` rows, or -1 for every third and wherever there are no links.
inline std::vector<int32_t> random_lasts(Trial& trial, int64_t count, bool linked) {
  std::vector<int32_t> lasts = trial.indices(count, trial.sizes.places);
  for (int64_t row = 0; row < count; row += linked ? 3 : 1) lasts[row] = -1;
  return lasts;
}

}  // namespace poise
