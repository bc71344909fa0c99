// A stack of recurrent layers over windows of tokens, and one token's step through a layer, forward and backward.
// Windows lie end to end, so there is no padding in time. All widths are multiples of kRowAlignment.
#pragma once

#include "kernels/formulas/cells.h"
#include "kernels/formulas/precision.h"
#include "kernels/layer_attention/layer_attention.h"

namespace poise {

// Each matrix has one row per token.
struct RecurrentLayer {
  Matrix<float> gates;  // the gates, then for a bounded cell a block that starts with the boundary's logit; in the end
                        // their gradients
  Matrix<float> cells;
  Matrix<float> states;
  float* boundaries = nullptr;
  Matrix<float>
      timings;  // timed cells only: `shown`, `stored`, and a shift of the output gate; in the end their gradients

  Matrix<float> state_gradients;  // from outside the stack; the stack adds its own
  Matrix<float> cell_gradients;
  float* boundary_gradients = nullptr;  // start at zero

  POISE_INLINE int hidden() const { return states.columns; }
  POISE_INLINE float& logit(int64_t token) const { return gates(token, kGateCount * hidden()); }

  // One token's gates, which the backward pass turns into their gradients.
  template <class Cell>
  struct GateRow {
    float* gates;
    float* timings;
    int hidden;

    POISE_INLINE float& gate(int index, int unit) const { return gates[index * hidden + unit]; }

    POISE_INLINE Gates read(int unit) const {
      Gates values{.proposal = gate(Cell::kGates - 1, unit)};
      if constexpr (Cell::kGates > 1)
        values = {gate(0, unit), gate(1, unit), gate(Cell::kGates - 2, unit), values.proposal};
      if constexpr (Cell::kTimed) {
        values.shown = timings[unit];
        values.stored = timings[hidden + unit];
        values.output += timings[2 * hidden + unit];
      }
      return values;
    }

    POISE_INLINE void write(int unit, Gates values) const {
      if constexpr (Cell::kGates > 1) gate(0, unit) = values.input;
      if constexpr (Cell::kGates > 3) gate(1, unit) = values.forget;
      if constexpr (Cell::kGates > 1) gate(Cell::kGates - 2, unit) = values.output;
      gate(Cell::kGates - 1, unit) = values.proposal;
      if constexpr (Cell::kTimed) {
        timings[unit] = values.shown;
        timings[hidden + unit] = values.stored;
        timings[2 * hidden + unit] = values.output;
      }
    }
  };

  template <class Cell>
  POISE_INLINE GateRow<Cell> gates_of(int64_t token) const {
    return {gates.row(token), timings.row(token), hidden()};
  }
};

template <class Cell>
int gate_width(int hidden) {
  return Cell::kGates * hidden + (Cell::kBounded ? kRowAlignment : 0);
}

// One token of one layer.
struct Site {
  int layer = 0;
  int64_t token = 0;
  bool starts_window = false;
};

struct Stack {
  RecurrentLayer layers[kMostLayers];
  int layer_count = 0;
  View<const int64_t> offsets;  // [windows + 1], from 0; longest windows first is fastest
  int longest = 0;
  const float* zeros = nullptr;  // a row of them, which is the state before a window
  bool training = false;
  const float* pressures = nullptr;  // [layers]: see BoundaryPressure

  POISE_INLINE int64_t windows() const { return offsets.size - 1; }
  POISE_INLINE bool reaches(int64_t window, int step) const { return offsets[window] + step < offsets[window + 1]; }
  POISE_INLINE Site site(int layer, int64_t window, int step) const {
    return {layer, offsets[window] + step, step == 0};
  }
  POISE_INLINE const float* previous(Matrix<float> values, Site site) const {
    return site.starts_window ? zeros : values.row(site.token - 1);
  }

  template <class Cell>
  POISE_INLINE Mode mode(Site site) const {
    if constexpr (!Cell::kBounded) return {0, 1};
    return {site.starts_window ? 0.F : layers[site.layer].boundaries[site.token - 1],
            site.layer == 0 ? 1.F : layers[site.layer - 1].boundaries[site.token]};
  }

  template <class Cell>
  POISE_INLINE void end_segment(Site site, Mode mode) const {
    const RecurrentLayer& layer = layers[site.layer];
    layer.boundaries[site.token] = Cell::may_end(mode) != 0 && layer.logit(site.token) > 0 ? 1 : 0;
  }

  // A step that copies does not read its gates.
  template <class Cell, class Team>
  POISE_ROW void step_forward(Team team, Site site) const {
    const RecurrentLayer& layer = layers[site.layer];
    const Mode now = mode<Cell>(site);
    const auto gates = layer.gates_of<Cell>(site.token);
    const float* old_cells = previous(layer.cells, site);
    const float* old_states = previous(layer.states, site);
    float* cells = layer.cells.row(site.token);
    float* states = layer.states.row(site.token);
    const int hidden = layer.hidden();
    if (now.copies() != 0) {
      team.each(hidden, [&](int unit) {
        cells[unit] = old_cells[unit];
        states[unit] = old_states[unit];
      });
    } else {
      team.each(hidden, [&](int unit) {
        const UnitState next = Cell::forward(gates.read(unit), {old_cells[unit], old_states[unit]}, now);
        cells[unit] = next.cell;
        states[unit] = next.hidden;
      });
    }
    if constexpr (Cell::kBounded) team.once([&] { end_segment<Cell>(site, now); });
  }

  POISE_INLINE void add_mode_gradient(Site site, Mode gradient) const {
    if (!site.starts_window) layers[site.layer].boundary_gradients[site.token - 1] += gradient.own;
    if (site.layer > 0) layers[site.layer - 1].boundary_gradients[site.token] += gradient.below;
  }

  // Turns the gates into their gradients, and passes gradients on to the previous token and to the two boundaries.
  // A token's row of cell_gradients holds what it passes back, so a window's first token needs no special case.
  template <class Cell, class Team>
  POISE_ROW void step_backward(Team team, Site site, bool ends_window) const {
    const RecurrentLayer& layer = layers[site.layer];
    const Mode now = mode<Cell>(site);
    const int hidden = layer.hidden();
    const float* old_cells = previous(layer.cells, site);
    const float* old_states = previous(layer.states, site);
    const float* cells = layer.cells.row(site.token);
    const float* from_next = ends_window ? zeros : layer.cell_gradients.row(site.token + 1);
    const auto gates = layer.gates_of<Cell>(site.token);
    float* to_cells = layer.cell_gradients.row(site.token);
    float* to_states = layer.state_gradients.row(site.token);
    const Pair to_mode = team.sum(hidden, [&](int unit) {
      const UnitGradients found = Cell::backward(gates.read(unit), {old_cells[unit], old_states[unit]}, cells[unit],
                                                 now, {from_next[unit], to_states[unit]});
      gates.write(unit, found.gates);
      to_cells[unit] = found.previous.cell;
      to_states[unit] = found.previous.hidden;
      return Pair{found.mode.own, found.mode.below};
    });
    if (!site.starts_window)
      team.each(hidden, [&, earlier = layer.state_gradients.row(site.token - 1)](int unit) {
        earlier[unit] += to_states[unit];
      });
    if constexpr (Cell::kBounded) finish_boundary<Cell>(team, site, now, 0, {to_mode.first, to_mode.second});
  }

  // `more` joins the gradient of the token's own boundary, and `to_mode` is what the units gave.
  template <class Cell, class Team>
  POISE_ROW void finish_boundary(Team team, Site site, Mode now, float more, Mode to_mode) const {
    const RecurrentLayer& layer = layers[site.layer];
    float* block = &layer.logit(site.token);
    const BoundaryGradients found =
        boundary_backward<Cell>(*block, now, layer.boundary_gradients[site.token] + more, pressures[site.layer]);
    team.each(kRowAlignment, [&](int at) { block[at] = pick(at == 0, found.step, 0); });
    team.once([&] { add_mode_gradient(site, {to_mode.own + found.mode.own, to_mode.below + found.mode.below}); });
  }
};

}  // namespace poise
