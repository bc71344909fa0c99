// Recurrent cells, one unit at a time. z is the layer's own previous boundary, u the boundary of the layer below, and
// k = (1 - z)(1 - u) is 1 in a step that copies:
//   c' = (1 - k) i g + (1 - z)(u f + 1 - u) c,     h' = k h + (1 - k) o tanh c'.
// The derivatives treat z and u as real numbers, which is what lets boundaries learn.
#pragma once

#include "kernels/formulas/elementary.h"

namespace poise {

constexpr int kGateCount = 4;

// Before their activations.
struct Gates {
  float input;
  float forget;
  float output;
  float proposal;
};

struct UnitState {
  float cell;
  float hidden;
};

struct Mode {
  float own;    // z
  float below;  // u

  POISE_INLINE float copies() const { return (1 - own) * (1 - below); }
};

struct UnitGradients {
  Gates gates;
  UnitState previous;
  Mode mode;
};

struct BoundaryGradients {
  float step;
  Mode mode;
};

struct GatedUnit {
  POISE_INLINE static UnitState forward(Gates gates, UnitState previous, Mode mode) {
    const float k = mode.copies();
    const float cell = (1 - k) * sigmoid(gates.input) * fast_tanh(gates.proposal) +
                       (1 - mode.own) * (mode.below * sigmoid(gates.forget) + 1 - mode.below) * previous.cell;
    return {cell, k * previous.hidden + (1 - k) * sigmoid(gates.output) * fast_tanh(cell)};
  }

  // `cell` is c', and `upstream` the gradient of c' and h'.
  POISE_INLINE static UnitGradients backward(Gates gates, UnitState previous, float cell, Mode mode,
                                             UnitState upstream) {
    const float k = mode.copies();
    const float i = sigmoid(gates.input);
    const float f = sigmoid(gates.forget);
    const float o = sigmoid(gates.output);
    const float g = fast_tanh(gates.proposal);
    const float squashed = fast_tanh(cell);
    const float kept = mode.below * f + 1 - mode.below;
    const float to_cell = upstream.cell + upstream.hidden * (1 - k) * o * (1 - squashed * squashed);
    const float to_k = upstream.hidden * (previous.hidden - o * squashed) - to_cell * i * g;
    const float to_kept = to_cell * previous.cell;
    return {{to_cell * (1 - k) * g * i * (1 - i), to_kept * (1 - mode.own) * mode.below * f * (1 - f),
             upstream.hidden * (1 - k) * squashed * o * (1 - o), to_cell * (1 - k) * i * (1 - g * g)},
            {to_cell * (1 - mode.own) * kept, upstream.hidden * k},
            {-to_k * (1 - mode.below) - to_kept * kept, (1 - mode.own) * (to_kept * (f - 1) - to_k)}};
  }
};

// A plain LSTM is the case z = 0, u = 1.
struct LstmCell : GatedUnit {
  static constexpr bool kBounded = false;
};

// ASPPA's cell: z' = (1 - k) step.
struct BoundaryCell : GatedUnit {
  static constexpr bool kBounded = true;
  POISE_INLINE static float may_end(Mode mode) { return 1 - mode.copies(); }
  POISE_INLINE static Mode may_end_gradient(Mode mode) { return {1 - mode.below, 1 - mode.own}; }
};

// Its associative form: z' = u step, so all boundaries are known before any state is.
struct ScanCell : GatedUnit {
  static constexpr bool kBounded = true;
  POISE_INLINE static float may_end(Mode mode) { return mode.below; }
  POISE_INLINE static Mode may_end_gradient(Mode /*mode*/) { return {0, 1}; }
};

// step = [sigmoid(logit) > 1/2] passes its gradient to the sigmoid unchanged. `pressure` is added wherever a segment
// may end.
template <class Cell>
POISE_INLINE BoundaryGradients boundary_backward(float logit, Mode mode, float upstream, float pressure) {
  const float soft = sigmoid(logit);
  const float through_step = logit > 0 ? upstream : 0.F;
  const Mode slope = Cell::may_end_gradient(mode);
  return {Cell::may_end(mode) * (upstream * soft * (1 - soft) + pressure),
          {through_step * slope.own, through_step * slope.below}};
}

}  // namespace poise
