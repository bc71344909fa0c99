#include <algorithm>
#include <cmath>
#include <span>

#include "kernels/density_scores/density_scores.h"
#include "kernels/selftest/trial.h"

namespace poise {
namespace {

double gaussian(double km, double width) { return std::exp(-km * km / (2 * width * width)); }

void check_activity(Trial& trial, const std::vector<Point>& locations, const Table& offsets, bool sampled) {
  const int rows = trial.sizes.users;
  std::vector<Point> spots(size_t{2} * AddActivity::kSpots);
  for (Point& spot : spots) {
    spot = point_in_town(trial.random);
    spot.known *= static_cast<float>(trial.random.uniform());
  }
  const std::vector<int32_t> users = trial.indices(rows, 2);
  HostTile tile = trial.tile(sampled);
  Table expected = trial.uniform(rows, tile.device.scores.columns, -1, 1);
  tile.device.scores = trial.upload(expected);
  trial.stream.run(AddActivity{trial.upload(spots).data, trial.upload(users).data, Bump::of_width(3, 5),
                               trial.upload(locations).data, trial.upload_column(offsets).data, tile.device});
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < expected.columns; ++column) {
      const int32_t place = tile.places[row][column];
      expected(row, column) += offsets(place, 0);
      for (const Point spot : std::span(spots).subspan(users[row] * AddActivity::kSpots, AddActivity::kSpots)) {
        const double km = chord_km(spot, locations[place], INFINITY);
        if (km <= 15) expected(row, column) += spot.known * gaussian(km, 3);
      }
    }
  }
  trial.expect_close("activity", trial.download(tile.device.scores, false), expected.values);
}

void check_chain(Trial& trial, const std::vector<Point>& locations, const Table& priors, bool sampled) {
  const CaseSizes& sizes = trial.sizes;
  HostLists successors(sizes.places);
  for (int32_t place = 0; place < sizes.places; ++place) {
    for (int32_t next = trial.random.below(sizes.places);
         next < sizes.places && std::ssize(successors[place]) < place % 4; next += 3)
      successors[place].push_back(next);
  }
  HostLists histories = trial.histories(true);
  HostLists homes;
  for (std::vector<int32_t>& history : histories) {
    history.resize(std::min<size_t>(history.size(), 70));
    std::ranges::copy_if(history, std::back_inserter(homes.emplace_back()),
                         [&](int32_t place) { return locations[place].known > 0; });
  }
  const HostSparse transitions = trial.sparse(successors);
  const HostSparse weighted = trial.sparse(histories);
  const HostTile tile = trial.tile(sampled);
  trial.stream.run(ChainScores{transitions.device, weighted.device, trial.upload(homes),
                               trial.upload(std::vector(sizes.users, Bump::of_width(4))).data, trial.upload(locations),
                               trial.upload_column(priors).data, 70, tile.device});
  std::vector<double> expected;
  for (int row = 0; row < sizes.users; ++row) {
    std::vector<double> chain(sizes.places);
    for (const auto& [from, weight] : weighted.rows[row]) {
      for (const auto& [to, probability] : transitions.rows[from]) chain[to] += weight * probability;
    }
    for (const int32_t place : tile.places[row]) {
      double density = homes[row].empty() ? 1 : 1e-6;
      for (const int32_t home : homes[row])
        density +=
            gaussian(chord_km(locations[home], locations[place], INFINITY), 4) / static_cast<double>(homes[row].size());
      expected.push_back(chain[place] > 0 ? std::log(chain[place] * density) : priors(place, 0) - 100);
    }
  }
  trial.expect_close("chain", trial.download(tile.device.scores, false), expected, 1e-6, 100);
}

}  // namespace

void check_density_scores(Trial& trial) {
  std::vector<Point> locations(trial.sizes.places);
  for (Point& point : locations) point = point_in_town(trial.random);
  const Table per_place = trial.uniform(trial.sizes.places, 1, 0, 1);
  for (const bool sampled : {false, true}) {
    check_activity(trial, locations, per_place, sampled);
    check_chain(trial, locations, per_place, sampled);
  }
}

}  // namespace poise
