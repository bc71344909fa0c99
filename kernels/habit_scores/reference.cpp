#include <algorithm>

#include "kernels/habit_scores/habit_scores.h"
#include "kernels/selftest/habit_reference.h"

namespace poise {

void check_habit_scores(Trial& trial) {
  const HabitCase habit(trial);
  const HabitNetwork& network = habit.network;
  const Matrix<float> panels =
      trial.output(PlacePanels::rows_for(trial.sizes.places, network.dim()), PlacePanels::kWidth);
  trial.stream.run(PlacePanels{network.tables[kPlaceVectors], network.tables[kCategoryVectors], network.facts, panels});
  for (const bool sampled : {false, true}) {
    const HostTile tile = trial.tile(sampled);
    trial.stream.run(HabitScores{network, panels, tile.device});
    std::vector<double> expected;
    for (int query = 0; query < trial.sizes.users; ++query) {
      const std::vector<int32_t>& slots = habit.slots[query];
      const std::vector<double> scores = habit.scores(query, tile.places[query], slots.size());
      for (size_t column = 0; column < tile.places[query].size(); ++column) {
        const auto slot = std::ranges::find(slots, tile.places[query][column]);
        expected.push_back(scores[slot - slots.begin() + (slot == slots.end() ? column : 0)]);
      }
    }
    trial.expect_close(sampled ? "candidates" : "all places", trial.download(tile.device.scores, false), expected);
  }
}

}  // namespace poise
