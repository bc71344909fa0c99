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
  float shown;   // timed cells only: how far time and distance let the proposal into this step's output,
  float stored;  // and into the cell; both are already activated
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

// The traits that the time loop asks of a cell. Four gates lie in the order of Gates; three lack the forget
// gate, and one is the proposal.
struct GatedUnit {
  static constexpr int kGates = kGateCount;
  static constexpr bool kTimed = false;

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

// With A and B for `shown` and `stored`, STGN is
//   c' = f c + i B g,   h' = o tanh(f c + i A g),
// and the third Time-LSTM couples its gates: in c' it has 1 - i for f, and in h' it has 1 - i A.
template <bool kCoupled>
struct TimedCell {
  static constexpr int kGates = kCoupled ? 3 : 4;
  static constexpr bool kTimed = true;
  static constexpr bool kBounded = false;

  POISE_INLINE static UnitState forward(Gates gates, UnitState previous, Mode /*mode*/) {
    const float i = sigmoid(gates.input);
    const float f = sigmoid(gates.forget);
    const float g = fast_tanh(gates.proposal);
    return {
        (kCoupled ? 1 - i : f) * previous.cell + i * gates.stored * g,
        sigmoid(gates.output) * fast_tanh((kCoupled ? 1 - i * gates.shown : f) * previous.cell + i * gates.shown * g)};
  }

  POISE_INLINE static UnitGradients backward(Gates gates, UnitState previous, float /*cell*/, Mode /*mode*/,
                                             UnitState upstream) {
    const float i = sigmoid(gates.input);
    const float f = sigmoid(gates.forget);
    const float o = sigmoid(gates.output);
    const float g = fast_tanh(gates.proposal);
    const float kept_shown = kCoupled ? 1 - i * gates.shown : f;
    const float squashed = fast_tanh(kept_shown * previous.cell + i * gates.shown * g);
    const float to_shown = upstream.hidden * o * (1 - squashed * squashed);
    const float displaced = kCoupled ? previous.cell : 0;
    const float to_input = to_shown * gates.shown * (g - displaced) + upstream.cell * (gates.stored * g - displaced);
    return {{to_input * i * (1 - i), (to_shown + upstream.cell) * previous.cell * f * (1 - f),
             upstream.hidden * squashed * o * (1 - o),
             (to_shown * gates.shown + upstream.cell * gates.stored) * i * (1 - g * g), to_shown * i * (g - displaced),
             upstream.cell * i * g},
            {to_shown * kept_shown + upstream.cell * (kCoupled ? 1 - i : f), 0}};
  }
};

// ST-RNN's: h' = sigmoid(proposal).
struct PlainCell {
  static constexpr int kGates = 1;
  static constexpr bool kTimed = false;
  static constexpr bool kBounded = false;

  POISE_INLINE static UnitState forward(Gates gates, UnitState /*previous*/, Mode /*mode*/) {
    return {sigmoid(gates.proposal), sigmoid(gates.proposal)};
  }
  POISE_INLINE static UnitGradients backward(Gates /*gates*/, UnitState /*previous*/, float cell, Mode /*mode*/,
                                             UnitState upstream) {
    return {{.proposal = upstream.hidden * cell * (1 - cell)}};
  }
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
