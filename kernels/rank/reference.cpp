#include <set>

#include "kernels/rank/rank.h"
#include "kernels/selftest/trial.h"

namespace poise {
namespace {

// Lists the rivals and the answer in order, and looks for the answer.
int32_t reference_rank(const Table& scores, const std::vector<int32_t>& places, Answer answer,
                       const std::set<int32_t>& removed) {
  const std::pair<double, int32_t> target{-scores(answer.row, answer.column), places[answer.column]};
  if (!std::isfinite(target.first)) return 0;
  std::vector<std::pair<double, int32_t>> listed{target};
  for (int column = 0; column < answer.rivals; ++column) {
    if (!std::isfinite(scores(answer.row, column))) return 0;
    if (!removed.contains(places[column])) listed.emplace_back(-scores(answer.row, column), places[column]);
  }
  std::ranges::sort(listed);
  return static_cast<int32_t>(std::ranges::find(listed, target) - listed.begin()) + 1;
}

}  // namespace

void check_rank(Trial& trial) {
  for (const bool sampled : {false, true}) {
    HostTile tile = trial.tile(sampled);
    const int columns = tile.device.scores.columns;
    Table scores = trial.uniform(trial.sizes.users, columns, -20, 20);
    for (double& score : scores.values) score = std::round(score);  // many ties, and zeros of both signs
    scores(scores.rows - 1, trial.random.below(columns)) = sampled ? INFINITY : NAN;
    tile.device.scores = trial.upload(scores);
    const HostLists histories = trial.histories(true);
    std::vector<Answer> answers(2 * scores.rows);
    for (int32_t index = 0; index < 2 * trial.sizes.users; ++index) {
      answers[index] = {index / 2, trial.random.below(columns), sampled ? trial.random.below(columns) : columns};
    }
    const View<Ranks> out = trial.upload(std::vector<Ranks>(answers.size(), {-1, -1}));
    trial.stream.run(Rank{tile.device, trial.upload(histories), trial.upload(answers), out});

    const std::vector<Ranks> ranks = trial.stream.download(out);
    for (size_t index = 0; index < answers.size(); ++index) {
      const Answer answer = answers[index];
      std::set<int32_t> known;
      if (!sampled) known.insert(histories[answer.row].begin(), histories[answer.row].end());
      trial.expect("among all", ranks[index].among_all == reference_rank(scores, tile.places[answer.row], answer, {}));
      trial.expect("among new",
                   ranks[index].among_new == reference_rank(scores, tile.places[answer.row], answer, known));
    }
  }
}

}  // namespace poise
