#pragma once

#include "models/habit/trail.h"

namespace poise {

// What habit's scoring and training share.
struct HabitState {
  Stream& stream;
  std::vector<PlaceFacts> facts;
  std::vector<Point> points;
  std::vector<int32_t> visitors;
  Tensor<PlaceFacts> device_facts;
  Tensor<float> feature_table;
  Tensor<float>* tables[kHabitTables] = {};

  // Runs HistoryFeatures into scratch memory.
  HabitNetwork recall(const Steps& steps, View<const Moment> moments, View<const Cues> cues) const;
};

std::unique_ptr<Learner> make_habit_learner(const HabitState& state, const Settings& settings, const Log& training,
                                            const Task& task);

}  // namespace poise
