// A warp's tensor-core product of 16 rows by 8 columns, from FP32 values in registers.
#pragma once

#include "kernels/cuda/block.cuh"
#include "kernels/formulas/precision.h"

namespace poise {

// Any order of the inner dimension will do if both operands use it. So lane l holds four neighbouring inner elements,
// from 4 (l % 4), of rows l / 4 and l / 4 + 8 on the left and of column l / 4 on the right, each one 128-bit load.
// For FP32 a value is split into three bf16 terms, which hold all its bits.
template <Precision kPrecision>
struct Fragment {
  static constexpr int kTerms = kPrecision == Precision::kBf16 ? 1 : 3;
  uint32_t pairs[kTerms][2];

  __device__ __forceinline__ explicit Fragment(float4 values) {
#pragma unroll
    for (auto& term : pairs) {
      term[0] = round_to_bf16_pair(values.x, values.y);
      term[1] = round_to_bf16_pair(values.z, values.w);
      values = {values.x - low_bf16(term[0]), values.y - high_bf16(term[0]), values.z - low_bf16(term[1]),
                values.w - high_bf16(term[1])};
    }
  }
};

// sums holds columns 2 (l % 4) and the next, of the upper row and then of the lower.
template <Precision kPrecision>
__device__ __forceinline__ void add_product(float4& sums, const Fragment<kPrecision>& upper,
                                            const Fragment<kPrecision>& lower, const Fragment<kPrecision>& right) {
  constexpr int kTerms = Fragment<kPrecision>::kTerms;
#pragma unroll
  for (int left_term = 0; left_term < kTerms; ++left_term) {
#pragma unroll
    for (int right_term = 0; left_term + right_term < kTerms; ++right_term) {
      sums = mma_m16n8k16(
          {upper.pairs[left_term][0], lower.pairs[left_term][0], upper.pairs[left_term][1], lower.pairs[left_term][1]},
          {right.pairs[right_term][0], right.pairs[right_term][1]}, sums);
    }
  }
}

}  // namespace poise
