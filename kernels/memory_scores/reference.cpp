#include "kernels/memory_scores/memory_scores.h"
#include "kernels/selftest/temn_reference.h"

namespace poise {

void check_memory_scores(Trial& trial) {
  const CaseSizes& sizes = trial.sizes;
  for (const bool sampled : {false, true}) {
    constexpr float kGeoWeight = 0.5F;
    const MemoryReference memory(trial, sizes.users);
    const GeoReference geo(trial, sizes.users, !sampled);
    const Table offsets = trial.uniform(sizes.places, 1, -1, 1);
    std::vector<int32_t> users = trial.indices(sizes.users, sizes.users);
    users.back() = -1;
    const HostTile tile = trial.tile(sampled);
    trial.stream.run(MemoryScores{trial.upload(memory.means), trial.upload(memory.places), trial.upload(memory.keys),
                                  trial.upload(memory.memory), trial.upload_column(offsets), geo.upload(trial),
                                  kGeoWeight, trial.upload(geo.centres), trial.upload(users), tile.device});

    std::vector<double> expected;
    for (int row = 0; row < sizes.users; ++row) {
      for (const int32_t place : tile.places[row]) {
        expected.push_back(memory.score(row, place, place) + kGeoWeight * geo.score(row, users[row], place) +
                           offsets(place, 0));
      }
    }
    trial.expect_close(sampled ? "candidates" : "all places", trial.download(tile.device.scores, false), expected);
  }
}

}  // namespace poise
