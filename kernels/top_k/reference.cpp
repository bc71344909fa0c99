#include <set>

#include "kernels/selftest/trial.h"
#include "kernels/top_k/top_k.h"

namespace poise {

namespace {

// A quarter of the places are excluded, and about half of the rest are too far.
struct HostFilter {
  static constexpr double kMostKm = 15;
  std::vector<uint8_t> excluded;
  std::vector<Point> locations;
  std::vector<Point> centres;
  PlaceFilter device;

  explicit HostFilter(Trial& trial)
      : excluded(trial.sizes.places), locations(trial.sizes.places), centres(trial.sizes.users + 1) {
    for (uint8_t& flag : excluded) flag = trial.random.below(4) == 0 ? 1 : 0;
    for (Point& point : locations) point = point_in_town(trial.random);
    for (Point& point : centres) point = point_in_town(trial.random);
    device = {trial.upload(excluded).data, trial.upload(locations).data, trial.upload(centres).data,
              static_cast<float>(std::pow(kMostKm / kEarthRadiusKm, 2))};
  }
  bool passes(int64_t row, int32_t place) const {
    return excluded[place] == 0 && chord_km(centres[row], locations[place], INFINITY) <= kMostKm;
  }
};

}  // namespace

void check_top_k(Trial& trial) {
  const HostFilter filter(trial);
  const CaseSizes& sizes = trial.sizes;
  for (const auto& [new_only, filtered] : {std::pair{false, false}, {true, false}, {false, true}}) {
    // The second list is short, so that a long row has its shortlist cut many times.
    const int k = new_only ? std::min(sizes.k, 7) : sizes.k;
    const int faulty_row = sizes.users;
    Table scores = trial.uniform(sizes.users + 1, sizes.places, -20, 20);
    for (double& score : scores.values) score = std::round(score);
    for (int place = 0; place < sizes.places; ++place)
      scores(0, place) = place;  // the worst case: each beats all before it
    scores(faulty_row, trial.random.below(sizes.places)) = new_only ? -INFINITY : NAN;
    HostLists histories = trial.histories(true);
    histories.push_back({0});
    const auto as_times = [](const std::vector<int32_t>& values) {
      return std::vector<int64_t>(values.begin(), values.end());
    };
    const std::vector<int64_t> opens_at = as_times(trial.indices(sizes.places, 4));
    std::vector<int64_t> times = as_times(trial.indices(scores.rows, 6));
    times[0] = 4;
    const View<ScoredPlace> out = trial.upload(std::vector<ScoredPlace>(scores.rows * k, {NAN, -2}));
    const View<int32_t> faults = trial.upload(std::vector<int32_t>(scores.rows, -1));
    trial.stream.run(TopK{trial.upload(scores),
                          trial.upload(histories),
                          trial.upload(times),
                          trial.upload(opens_at),
                          new_only,
                          {out.data, scores.rows, k, k},
                          faults,
                          filtered ? filter.device : PlaceFilter{}});

    const std::vector<ScoredPlace> best = trial.stream.download(out);
    const std::vector<int32_t> flags = trial.stream.download(faults);
    trial.expect("scores that are not finite", flags[faulty_row] > 0 && std::ranges::count(flags, 0) == sizes.users);
    for (int64_t row = 0; row < sizes.users; ++row) {
      const std::set<int32_t> known(histories[row].begin(), histories[row].end());
      std::vector<std::pair<double, int32_t>> expected;
      for (int32_t place = 0; place < sizes.places; ++place) {
        if (filtered && !filter.passes(row, place)) continue;
        if (known.contains(place) ? !new_only : opens_at[place] < times[row])
          expected.emplace_back(-scores(row, place), place);
      }
      std::ranges::sort(expected);
      expected.resize(k, {INFINITY, -1});
      trial.expect("lists",
                   std::equal(expected.begin(), expected.end(), &best[row * k], [](const auto& want, ScoredPlace got) {
                     return got.score == -want.first && got.place == want.second;
                   }));
    }
  }
}

}  // namespace poise
