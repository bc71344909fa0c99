#pragma once

#include "kernels/habit_loss/network.h"
#include "kernels/selftest/trial.h"

namespace poise {

// A random habit network with its inputs, and its scores in float64.
class HabitCase {
 public:
  explicit HabitCase(Trial& trial);

  // The score of each of `others` as a place outside the history, after those of the slots. The first `known` of all
  // these lose a visitor. Only the choice of what to drop is the op's.
  std::vector<double> scores(int query, const std::vector<int32_t>& others, size_t known,
                             const HabitNetwork::Masks& masks = {}) const;

  std::vector<Table> tables;
  HostLists slots;
  HabitNetwork network;

 private:
  using Vector = std::vector<double>;

  Vector vector_of(int32_t place) const;
  Vector heads_for(int query, const std::vector<Vector>& dropped, const HabitNetwork::Masks& masks) const;
  Vector features_of(int query, int row) const;

  std::vector<PlaceFacts> facts_;
  std::vector<Cues> cues_;
  std::vector<Recall> recalls_;
  Table features_;
};

}  // namespace poise
