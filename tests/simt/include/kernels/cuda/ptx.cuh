// Stands in for kernels/cuda/ptx.cuh. Launches never overlap here, and there is no cache.
#pragma once

#include "tests/simt/executor.h"

namespace poise {

inline void await_previous_kernel() {}
inline void prefetch(const void* /*address*/) {}
inline char* dynamic_shared_memory() { return simt::shared_memory(); }

}  // namespace poise
