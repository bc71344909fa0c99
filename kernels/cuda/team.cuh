// Row programs (kernels/row_program.h) on a GPU: one warp per row, with neighbouring lanes on neighbouring columns.
// Here a count may be any number.
#pragma once

#include "kernels/cuda/block.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/row_program.h"

namespace poise {

class WarpTeam {
 public:
  template <class Body>
  __device__ __forceinline__ void each(int count, const Body& body) const {
    __syncwarp();
#pragma unroll 4
    for (int index = lane_index(); index < count; index += kWarp) body(index);
    __syncwarp();
  }

  template <class Body>
  __device__ __forceinline__ auto sum(int count, const Body& body) const {
    decltype(body(0)) total{};
    each(count, [&](int index) { add(total, body(index)); });
    return over_lanes(total);
  }

  template <class Body>
  __device__ __forceinline__ float maximum(int count, const Body& body) const {
    float top = -HUGE_VALF;
    each(count, [&](int index) { top = greater(top, body(index)); });
#pragma unroll
    for (int distance = kWarp / 2; distance > 0; distance /= 2)
      top = greater(top, __shfl_xor_sync(kAllLanes, top, distance));
    return top;
  }

  template <class Body>
  __device__ __forceinline__ void once(const Body& body) const {
    each(1, [&](int /*index*/) { body(); });
  }

 private:
  __device__ static void add(float& total, float term) { total += term; }
  __device__ static void add(Pair& total, Pair term) { total = {total.first + term.first, total.second + term.second}; }
  __device__ static float over_lanes(float value) { return warp_sum(value); }
  __device__ static Pair over_lanes(Pair value) { return {warp_sum(value.first), warp_sum(value.second)}; }
};

constexpr int kRowThreads = 4 * kWarp;

template <class Program>
__global__ void __launch_bounds__(kRowThreads, 1) rows_kernel(const __grid_constant__ Program program, int64_t rows) {
  await_previous_kernel();
  if (grid_index() / kWarp < rows) program(WarpTeam{}, grid_index() / kWarp);
}

template <class Program>
void launch_rows(Stream& stream, const char* name, int64_t rows, const Program& program) {
  launch(stream, name, rows_kernel<Program>, {ceil_div(rows * kWarp, kRowThreads), kRowThreads}, program, rows);
}

}  // namespace poise
