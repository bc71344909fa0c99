// Stands in for kernels/cuda/ptx.cuh. Launches never overlap here, and there is no cache.
#pragma once

#include "kernels/formulas/precision.h"
#include "tests/simt/executor.h"

namespace poise {

inline void await_previous_kernel() {}
inline void prefetch(const void* /*address*/) {}
inline unsigned round_to_bf16_pair(float low, float high) { return bf16_pair(low, high); }
inline float4 mma_m16n8k16(uint4 left, uint2 right, float4 sums) { return simt::mma_m16n8k16(left, right, sums); }
inline char* dynamic_shared_memory() { return simt::shared_memory(); }

}  // namespace poise
