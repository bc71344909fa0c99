#include <map>

#include "kernels/count_scores/count_scores.h"
#include "kernels/selftest/trial.h"

namespace poise {

void check_count_scores(Trial& trial) {
  const Table priors = trial.uniform(trial.sizes.places, 1, 0, 1);
  const HostLists histories = trial.histories(true);
  HostLists visits;
  std::vector<int32_t> rows;
  for (int32_t row = 0; row < trial.sizes.users; ++row) {
    visits.push_back(trial.indices(std::ssize(histories[row]), 9));
    if (row % 3 != 2) rows.push_back(row);
  }
  for (const bool sampled : {false, true}) {
    for (const bool with_visits : {false, true}) {
      constexpr double kUntouched = -7;
      HostTile tile = trial.tile(sampled);
      Table expected(trial.sizes.users, tile.device.scores.columns, kUntouched);
      tile.device.scores = trial.upload(expected);
      trial.stream.run(CountScores{trial.upload(rows), trial.upload_column(priors), trial.upload(histories),
                                   with_visits ? trial.upload(visits).values : nullptr, tile.device});
      for (const int32_t row : rows) {
        std::map<int32_t, int32_t> counts;
        for (size_t at = 0; with_visits && at < histories[row].size(); ++at)
          counts[histories[row][at]] = visits[row][at];
        for (int column = 0; column < expected.columns; ++column) {
          expected(row, column) = priors(tile.places[row][column], 0) + counts[tile.places[row][column]];
        }
      }
      trial.expect_close(sampled ? "candidates" : "all places", trial.download(tile.device.scores, false),
                         expected.values, 1e-7);
    }
  }
}

}  // namespace poise
