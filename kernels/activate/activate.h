#pragma once

#include "kernels/formulas/elementary.h"
#include "kernels/row_program.h"
#include "runtime/random.h"

namespace poise {

// In place: an optional ReLU, then dropout that scales what it keeps. All back ends drop the same elements.
struct Activate {
  static constexpr const char* kName = "activate";

  Matrix<float> values;
  bool relu = false;
  float dropout = 0;
  RandomKey key;

  void on_cpu(Stream& stream) const;
  void on_cuda(Stream& stream) const;

  template <class Team>
  POISE_ROW void operator()(Team team, int64_t row) const {
    // Philox for each element would cost as much as the layer's product, so it seeds a hash of the column.
    const uint32_t seed = random_words(key, row).word[0];
    const float floor = relu ? 0 : -HUGE_VALF;
    const float scale = 1 / (1 - dropout);
    team.each(values.columns, [&, out = values.row(row)](int at) {
      out[at] = pick(to_unit(mix_bits(seed + at)) >= dropout, scale * greater(out[at], floor), 0);
    });
  }
};

// In place. Both ReLU and dropout leave a zero exactly where they stop the gradient.
struct ActivateBackward {
  static constexpr const char* kName = "activate_backward";

  Matrix<const float> values;  // as Activate left them
  float dropout = 0;
  Matrix<float> gradients;

  void on_cpu(Stream& stream) const;
  void on_cuda(Stream& stream) const;

  template <class Team>
  POISE_ROW void operator()(Team team, int64_t row) const {
    team.each(values.columns, [in = values.row(row), out = gradients.row(row), scale = 1 / (1 - dropout)](int at) {
      out[at] = pick(in[at] != 0, scale * out[at], 0);
    });
  }
};

}  // namespace poise
