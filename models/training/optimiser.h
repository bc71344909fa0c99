#pragma once

#include <deque>

#include "kernels/update_rows/update_rows.h"
#include "models/training/settings.h"

namespace poise {

// Owns the gradients and moments of the tables under training.
class Optimiser {
 public:
  static std::vector<Setting> settings();

  Optimiser(Stream& stream, const Settings& settings);

  // Puts a table under training, and returns where its gradients go.
  RowSums* train(Matrix<float> weights, bool unit_ball = false);

  void step();

 private:
  struct State {
    Tensor<float> first_moments;
    Tensor<float> second_moments;
    RowSums gradients;
  };

  Stream& stream_;
  bool adam_;
  float rate_;
  float l2_;
  int64_t steps_ = 0;
  std::deque<State> states_;
  std::vector<TrainedTable> tables_;
};

}  // namespace poise
