// c_t = a_t c_(t-1) + b_t and h_t likewise, as scans that are parallel over time; forward and backward.
// One block per window and 32 units: lanes take units, so accesses coalesce, and each warp takes a sixteenth of the
// time. A warp finds its stretch's affine map by running the cell from unit states, the maps are composed through
// shared memory, and the warp runs again from its true state. Bound by the special-function units.
#include "kernels/cuda/team.cuh"
#include "kernels/gated_scan/gated_scan.h"

namespace poise {
namespace {

constexpr int kStretches = 16;
constexpr int kThreads = kStretches * kWarp;

// state -> {cell_gain * cell + cross_gain * hidden, hidden_gain * hidden} + offset
struct Affine {
  float cell_gain;
  float cross_gain;
  float hidden_gain;
  UnitState offset;
};
constexpr size_t kSharedBytes = sizeof(Affine) * kThreads;

// What this thread covers. Lanes past the last unit get no tokens.
struct Stretch {
  const RecurrentLayer& layer;
  int layer_index;
  int unit;
  int index;
  int64_t window_begin;
  Span tokens;

  __device__ __forceinline__ Stretch(const Stack& stack, int which)
      : layer(stack.layers[which]), layer_index(which), index(thread_index() / kWarp) {
    const int panels = ceil_div(layer.hidden(), kWarp);
    const int64_t window = block_index() / panels;
    unit = static_cast<int>(block_index() % panels) * kWarp + lane_index();
    window_begin = stack.offsets[window];
    const int64_t length = unit < layer.hidden() ? stack.offsets[window + 1] - window_begin : 0;
    tokens = {window_begin + length * index / kStretches, window_begin + length * (index + 1) / kStretches};
  }

  __device__ __forceinline__ Site site(int64_t token) const { return {layer_index, token, token == window_begin}; }
  __device__ __forceinline__ Gates gates(int64_t token) const { return layer.gates_of<ScanCell>(token).read(unit); }

  // The state on entering this stretch, from zero at the window's start, or at its end.
  template <bool kBackward>
  __device__ __forceinline__ UnitState entry(Affine own) const {
    const Tile<Affine> maps{reinterpret_cast<Affine*>(dynamic_shared_memory()), kWarp};
    const int turn = kBackward ? kStretches - 1 - index : index;
    __syncthreads();
    maps(turn, lane_index()) = own;
    __syncthreads();
    UnitState state{0, 0};
    for (int earlier = 0; earlier < turn; ++earlier) {
      const Affine map = maps(earlier, lane_index());
      state = {map.cell_gain * state.cell + map.cross_gain * state.hidden + map.offset.cell,
               map.hidden_gain * state.hidden + map.offset.hidden};
    }
    return state;
  }
};

__global__ void __launch_bounds__(kThreads) scan_boundaries_kernel(const __grid_constant__ GatedScan op) {
  await_previous_kernel();
  const int64_t token = grid_index();
  // The rule does not read the layer's own previous boundary, so every token may pass for a window's first.
  const Site site{op.layer, token, true};
  if (token < op.stack.layers[op.layer].states.rows)
    op.stack.end_segment<ScanCell>(site, op.stack.mode<ScanCell>(site));
}

// h is not affine in c, so the cells are scanned first.
__global__ void __launch_bounds__(kThreads, 1) gated_scan_kernel(const __grid_constant__ GatedScan op) {
  await_previous_kernel();
  const Stretch stretch(op.stack, op.layer);
  const auto run = [&](UnitState& first, UnitState& second, bool store) {
    for (int64_t token = stretch.tokens.begin; token < stretch.tokens.end; ++token) {
      const Gates gates = stretch.gates(token);
      const Mode mode = op.stack.mode<ScanCell>(stretch.site(token));
      first = ScanCell::forward(gates, first, mode);
      second = ScanCell::forward(gates, second, mode);
      if (!store) continue;
      stretch.layer.cells(token, stretch.unit) = first.cell;
      stretch.layer.states(token, stretch.unit) = first.hidden;
    }
  };
  UnitState from_zero{0, 0};
  UnitState from_one{1, 0};
  run(from_zero, from_one, false);
  const float cell = stretch.entry<false>({from_one.cell - from_zero.cell, 0, 0, {from_zero.cell, 0}}).cell;
  from_zero = {cell, 0};
  from_one = {cell, 1};
  run(from_zero, from_one, false);
  UnitState state{cell, stretch.entry<false>({0, 0, from_one.hidden - from_zero.hidden, {0, from_zero.hidden}}).hidden};
  run(state, from_one, true);
}

// Both gradients together are affine, so one scan does. Each unit leaves its share of the mode's gradient in its own
// cells of the two gradient matrices, for the next kernels to sum.
__global__ void __launch_bounds__(kThreads, 1)
    gated_scan_backward_kernel(const __grid_constant__ GatedScanBackward op) {
  await_previous_kernel();
  const Stretch stretch(op.stack, op.layer);
  const RecurrentLayer& layer = stretch.layer;
  const int unit = stretch.unit;
  const auto back = [&](int64_t token, UnitState carried, float from_outside) {
    const Site site = stretch.site(token);
    return ScanCell::backward(
        stretch.gates(token), {op.stack.previous(layer.cells, site)[unit], op.stack.previous(layer.states, site)[unit]},
        layer.cells(token, unit), op.stack.mode<ScanCell>(site), {carried.cell, carried.hidden + from_outside});
  };
  UnitState offset{0, 0};
  UnitState of_cell{1, 0};
  UnitState of_hidden{0, 1};
  for (int64_t token = stretch.tokens.end - 1; token >= stretch.tokens.begin; --token) {
    offset = back(token, offset, layer.state_gradients(token, unit)).previous;
    of_cell = back(token, of_cell, 0).previous;
    of_hidden = back(token, of_hidden, 0).previous;
  }
  UnitState carried = stretch.entry<true>({of_cell.cell, of_hidden.cell, of_hidden.hidden, offset});
  for (int64_t token = stretch.tokens.end - 1; token >= stretch.tokens.begin; --token) {
    const UnitGradients found = back(token, carried, layer.state_gradients(token, unit));
    layer.gates_of<ScanCell>(token).write(unit, found.gates);
    layer.cell_gradients(token, unit) = token == stretch.window_begin ? 0.F : found.mode.own;
    layer.state_gradients(token, unit) = found.mode.below;
    carried = found.previous;
  }
}

// A token's boundary is the own mode of the next token.
struct FinishBoundaries {
  GatedScanBackward op;

  __device__ __forceinline__ void operator()(WarpTeam team, int64_t token) const {
    const RecurrentLayer& layer = op.stack.layers[op.layer];
    const float* from_next = token + 1 < layer.states.rows ? layer.cell_gradients.row(token + 1) : op.stack.zeros;
    const Pair sums =
        team.sum(layer.hidden(), [&](int unit) { return Pair{from_next[unit], layer.state_gradients(token, unit)}; });
    const Site site{op.layer, token, true};
    op.stack.finish_boundary<ScanCell>(team, site, op.stack.mode<ScanCell>(site), sums.first, {0, sums.second});
  }
};

Grid scan_grid(const Stack& stack) {
  return {stack.windows() * ceil_div(stack.layers[0].hidden(), kWarp), kThreads, kSharedBytes};
}

}  // namespace

void GatedScan::on_cuda(Stream& stream) const {
  launch(stream, kName, scan_boundaries_kernel, {ceil_div(stack.layers[layer].states.rows, kThreads), kThreads}, *this);
  launch(stream, kName, gated_scan_kernel, scan_grid(stack), *this);
}

void GatedScanBackward::on_cuda(Stream& stream) const {
  launch(stream, kName, gated_scan_backward_kernel, scan_grid(stack), *this);
  launch_rows(stream, kName, stack.layers[layer].states.rows, FinishBoundaries{*this});
}

}  // namespace poise
