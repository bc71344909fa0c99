#include "kernels/dot_scores/dot_scores.h"
#include "kernels/selftest/trial.h"

namespace poise {

void check_dot_scores(Trial& trial) {
  const Table contexts = trial.centred(trial.sizes.users, trial.sizes.dim);
  const Table places = trial.centred(trial.sizes.places, trial.sizes.dim);
  for (const bool sampled : {false, true}) {
    const HostTile tile = trial.tile(sampled);
    trial.stream.run(DotScores{trial.upload(contexts), trial.upload(places), tile.device});
    std::vector<double> expected;
    for (int row = 0; row < contexts.rows; ++row) {
      for (const int32_t place : tile.places[row]) {
        double& score = expected.emplace_back();
        for (int at = 0; at < places.columns; ++at) score += contexts(row, at) * places(place, at);
      }
    }
    trial.expect_close(sampled ? "candidates" : "all places", trial.download(tile.device.scores, false), expected);
  }
}

}  // namespace poise
