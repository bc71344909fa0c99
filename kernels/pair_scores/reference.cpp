#include <algorithm>

#include "kernels/dot_scores/dot_scores.h"
#include "kernels/pair_scores/pair_scores.h"
#include "kernels/selftest/pair_reference.h"

namespace poise {

void check_pair_scores(Trial& trial) {
  const CaseSizes& sizes = trial.sizes;
  for (const auto& [metric, linked] : {std::pair{false, false}, {true, false}, {true, true}}) {
    const PairCase model(trial, metric, linked);
    const std::vector<int32_t> users = trial.indices(sizes.users, sizes.users);
    const std::vector<int32_t> lasts = random_lasts(trial, sizes.users, linked);
    std::vector<Point> origins(lasts.size());
    std::ranges::transform(lasts, origins.begin(), [&](int32_t last) { return model.locations[std::max(last, 0)]; });
    const Table offsets = trial.uniform(sizes.places, 1, -1, 1);
    const PairFactors places{.model = model.device,
                             .factors = trial.output(sizes.places, PairFactors::columns_for(model.device))};
    const PairFactors contexts{model.device, trial.upload(users).data, trial.upload(lasts).data,
                               trial.output(sizes.users, places.factors.columns)};
    trial.stream.run(places);
    trial.stream.run(contexts);
    for (const bool sampled : {false, true}) {
      const HostTile tile = trial.tile(sampled);
      trial.stream.run(DotScores{contexts.factors, places.factors, tile.device});
      trial.stream.run(FinishPairScores{model.device, contexts.lasts, trial.upload(origins).data,
                                        trial.upload_column(offsets).data, tile.device});
      std::vector<double> expected;
      for (int row = 0; row < sizes.users; ++row) {
        for (const int32_t place : tile.places[row])
          expected.push_back(model.score(users[row], lasts[row], place) + offsets(place, 0));
      }
      trial.expect_close(sampled ? "candidates" : "all places", trial.download(tile.device.scores, false), expected);
    }
  }
}

}  // namespace poise
