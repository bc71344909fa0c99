// mean_i = (sum_j row_j - row_i) / (n - 1), and its adjoint, which has the same form.
// One block per history and panel of 16 columns. Four threads read a row's panel as 128-bit words, and a block reads
// 64 rows at once, so most histories take one trip to memory. Bound by that trip's latency.
#include "kernels/cuda/block.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/row_sums.cuh"
#include "kernels/history_mean/history_mean.h"

namespace poise {
namespace {

constexpr int kThreads = 256;
constexpr int kPanelQuads = kRowAlignment / 4;
constexpr int kRowsAtOnce = kThreads / kPanelQuads;
constexpr int kWarps = kThreads / kWarp;
constexpr size_t kSharedBytes = sizeof(float4) * kWarps * kPanelQuads;

// What this thread covers.
struct Share {
  int64_t history;
  Span entries;
  int64_t first_entry;
  int quad;

  __device__ Share(const Lists& histories, int stride)
      : history(block_index() / (stride / kRowAlignment)),
        entries(histories.span(history)),
        first_entry(entries.begin + thread_index() / kPanelQuads),
        quad(static_cast<int>(block_index() % (stride / kRowAlignment)) * kPanelQuads + thread_index() % kPanelQuads) {}
};

template <class Load>
__device__ __forceinline__ float4 sum_entries(const Share& share, const Load& load) {
  float4 sum{};
#pragma unroll 4
  for (int64_t entry = share.first_entry; entry < share.entries.end; entry += kRowsAtOnce) {
    sum = add_scaled(sum, 1, load(entry));
  }
#pragma unroll
  for (int distance = kPanelQuads; distance < kWarp; distance *= 2) {
    sum = map_quads([distance](float value) { return value + __shfl_xor_sync(kAllLanes, value, distance); }, sum);
  }
  const Tile<float4> partial{reinterpret_cast<float4*>(dynamic_shared_memory()), kPanelQuads};
  if (lane_index() < kPanelQuads) partial(thread_index() / kWarp, lane_index()) = sum;
  __syncthreads();
  sum = {};
#pragma unroll
  for (int warp = 0; warp < kWarps; ++warp) sum = add_scaled(sum, 1, partial(warp, thread_index() % kPanelQuads));
  return sum;
}

__global__ void __launch_bounds__(kThreads) history_mean_kernel(const HistoryMean op) {
  await_previous_kernel();
  const Share share(op.histories, op.table.stride);
  const auto load = [&](int64_t entry) { return quad(op.table.row(op.histories.values[entry]), share.quad); };
  const float4 sum = sum_entries(share, load);
  const MeanOf mean(share.entries.size(), op.leave_out);
  if (op.leave_out) {
    const int64_t origin = op.histories.offsets[0];
    for (int64_t entry = share.first_entry; entry < share.entries.end; entry += kRowsAtOnce) {
      quad(op.means.row(entry - origin), share.quad) = map_quads(mean, sum, load(entry));
    }
  } else if (thread_index() < kPanelQuads) {
    quad(op.means.row(share.history), share.quad) = map_quads(mean, sum);
  }
}

__global__ void __launch_bounds__(kThreads)
    history_mean_backward_kernel(const HistoryMeanBackward op, const FixedPointRows table) {
  await_previous_kernel();
  const Share share(op.histories, op.mean_gradients.stride);
  const int64_t origin = op.histories.offsets[0];
  const auto load = [&](int64_t entry) { return quad(op.mean_gradients.row(entry - origin), share.quad); };
  const float4 sum = sum_entries(share, load);
  if (share.quad >= quads_in(op.mean_gradients.columns)) return;
  const MeanOf mean(share.entries.size(), true);
  for (int64_t entry = share.first_entry; entry < share.entries.end; entry += kRowsAtOnce) {
    const float4 gradient = map_quads(mean, sum, load(entry));
    const int32_t place = op.histories.values[entry];
    add_to(table, place, 4 * share.quad, gradient.x);
    add_to(table, place, 4 * share.quad + 1, gradient.y);
    add_to(table, place, 4 * share.quad + 2, gradient.z);
    add_to(table, place, 4 * share.quad + 3, gradient.w);
  }
}

Grid grid_for(const Lists& histories, int stride) {
  return {histories.count() * (stride / kRowAlignment), kThreads, kSharedBytes};
}

}  // namespace

void HistoryMean::on_cuda(Stream& stream) const {
  launch(stream, kName, history_mean_kernel, grid_for(histories, table.stride), *this);
}

void HistoryMeanBackward::on_cuda(Stream& stream) const {
  launch(stream, kName, history_mean_backward_kernel, grid_for(histories, mean_gradients.stride), *this,
         table_gradients->fixed_point());
}

}  // namespace poise
