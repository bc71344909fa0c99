// All that kernels need beyond CUDA C++. The CPU executor has its own version of this one file.
#pragma once

namespace poise {

// Every kernel begins with this. On sm_90 a kernel is launched while its predecessor still runs: it waits here until
// that one's writes are visible, and then lets its own successor launch.
__device__ __forceinline__ void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Brings the sector that holds a global address into L1.
__device__ __forceinline__ void prefetch(const void* address) {
  asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
}

__device__ __forceinline__ char* dynamic_shared_memory() {
  extern __shared__ __align__(16) char memory[];
  return memory;
}

}  // namespace poise
