// Warp and block primitives. Every sum has a fixed order.
#pragma once

#include <cuda_runtime.h>

#include "kernels/cuda/ptx.cuh"
#include "kernels/formulas/elementary.h"

namespace poise {

constexpr int kWarp = 32;
constexpr int kSectorBytes = 32;
constexpr unsigned kAllLanes = 0xFFFFFFFFU;

__device__ __forceinline__ int thread_index() { return static_cast<int>(threadIdx.x); }
__device__ __forceinline__ int block_size() { return static_cast<int>(blockDim.x); }
__device__ __forceinline__ int lane_index() { return thread_index() % kWarp; }
__device__ __forceinline__ int64_t block_index() { return blockIdx.x; }
__device__ __forceinline__ int64_t grid_index() { return block_index() * block_size() + thread_index(); }

// Sums over each aligned group of kWidth lanes. The whole warp must call it.
template <int kWidth = kWarp, class T>
__device__ __forceinline__ T warp_sum(T value) {
#pragma unroll
  for (int distance = kWidth / 2; distance > 0; distance /= 2) value += __shfl_xor_sync(kAllLanes, value, distance);
  return value;
}

// Deals the cells of a [rows, columns] tile to the block's threads, neighbours along a row to neighbouring threads.
template <class Body>
__device__ __forceinline__ void for_cells(int rows, int columns, const Body& body) {
  for (int cell = thread_index(); cell < rows * columns; cell += block_size()) body(cell / columns, cell % columns);
}

template <class Body>
__device__ __forceinline__ void for_items(int count, const Body& body) {
  for (int item = thread_index(); item < count; item += block_size()) body(item);
}

// Four floats of an aligned row, in one 128-bit access.
__device__ __forceinline__ float4& quad(float* row, int index) { return reinterpret_cast<float4*>(row)[index]; }
__device__ __forceinline__ float4 quad(const float* row, int index) {
  return reinterpret_cast<const float4*>(row)[index];
}
POISE_INLINE int quads_in(int columns) { return ceil_div(columns, 4); }

// Applies a scalar formula to each component.
template <class Formula, class... Quads>
__device__ __forceinline__ float4 map_quads(const Formula& formula, const Quads&... quads) {
  return {formula(quads.x...), formula(quads.y...), formula(quads.z...), formula(quads.w...)};
}

__device__ __forceinline__ float4 add_scaled(float4 sum, float factor, float4 term) {
  return map_quads([factor](float total, float value) { return total + factor * value; }, sum, term);
}

__device__ __forceinline__ float4 hadamard(float4 a, float4 b) { return {a.x * b.x, a.y * b.y, a.z * b.z, a.w * b.w}; }
__device__ __forceinline__ float dot(float4 a, float4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }

__device__ __forceinline__ float dot_rows(const float* first, const float* second, int quads) {
  float sum = 0;
#pragma unroll 4
  for (int at = 0; at < quads; ++at) sum += dot(quad(first, at), quad(second, at));
  return sum;
}

// One thread's softmax over `count` values, `step` apart, without the division: leaves exp(value - top).
struct Exponentials {
  float top;
  float sum;
};
__device__ __forceinline__ Exponentials exponentiate(float* values, int count, int step = 1) {
  Exponentials result{values[0], 0};
  for (int at = step; at < count * step; at += step) result.top = greater(result.top, values[at]);
  for (int at = 0; at < count * step; at += step) {
    values[at] = fast_exp(values[at] - result.top);
    result.sum += values[at];
  }
  return result;
}

// A tile in shared memory. Unlike Matrix it indexes in 32 bits.
template <class T>
struct Tile {
  T* data;
  int stride;

  POISE_INLINE T* row(int index) const { return data + index * stride; }
  POISE_INLINE T& operator()(int index, int column) const { return row(index)[column]; }
};

// Lays tiles out in dynamic shared memory. On the host, with no base, the same code measures them.
class SharedLayout {
 public:
  POISE_INLINE explicit SharedLayout(char* base = nullptr) : base_(base) {}

  template <class T>
  POISE_INLINE T* array(int count) {
    const size_t offset = bytes_;
    bytes_ += round_up(count * sizeof(T), sizeof(float4));
#ifndef __CUDA_ARCH__
    if (base_ == nullptr) return nullptr;
#endif
    return reinterpret_cast<T*>(base_ + offset);
  }

  template <class T>
  POISE_INLINE Tile<T> tile(int rows, int stride) {
    return {array<T>(rows * stride), stride};
  }

  // Rows an odd number of quads apart: 128-bit reads of one column from different rows meet no bank conflict.
  POISE_INLINE Tile<float> quad_rows(int rows, int columns) { return tile<float>(rows, 4 * (quads_in(columns) | 1)); }

  POISE_INLINE size_t bytes() const { return bytes_; }

 private:
  char* base_;
  size_t bytes_ = 0;
};

// Tiles is a struct whose constructor takes a SharedLayout& and `arguments`.
template <class Tiles, class... Arguments>
size_t shared_bytes_of(const Arguments&... arguments) {
  SharedLayout layout;
  [[maybe_unused]] const Tiles tiles(layout, arguments...);
  return layout.bytes();
}

template <class Tiles, class... Arguments>
__device__ __forceinline__ Tiles shared_tiles(const Arguments&... arguments) {
  SharedLayout layout(dynamic_shared_memory());
  return Tiles(layout, arguments...);
}

// Copies rows of a global matrix into a tile.
__device__ __forceinline__ void stage_rows(Matrix<const float> source, Tile<float> tile) {
  for_cells(static_cast<int>(source.rows), quads_in(source.columns),
            [&](int row, int at) { quad(tile.row(row), at) = quad(source.row(row), at); });
}

}  // namespace poise
