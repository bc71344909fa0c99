#pragma once

#include <cuda_runtime.h>

#include <string>

#include "kernels/cuda/ptx.cuh"
#include "runtime/cuda_backend.h"
#include "runtime/error.h"
#include "runtime/stream.h"

namespace poise {

struct Grid {
  int64_t blocks = 0;
  int threads = 0;
  size_t shared_bytes = 0;
};

inline CudaBackend& gpu_of(Stream& stream) { return static_cast<CudaBackend&>(stream.backend()); }
inline size_t shared_memory_limit(Stream& stream) { return gpu_of(stream).properties().sharedMemPerBlockOptin; }
inline int multiprocessors(Stream& stream) { return gpu_of(stream).properties().multiProcessorCount; }

// It is the code that decides, not the GPU: PTX for sm_80 lacks the wait, wherever it runs.
template <class Kernel>
bool awaits_previous_kernel(Kernel* kernel, const char* name) {
  cudaFuncAttributes attributes{};
  check_cuda(cudaFuncGetAttributes(&attributes, kernel), name);
  return attributes.ptxVersion >= 90;
}

// Queues a kernel, unless its grid is empty. Errors begin with `name`.
template <class... Parameters>
void launch(Stream& stream, const char* name, void (*kernel)(Parameters...), Grid grid,
            const std::type_identity_t<Parameters>&... arguments) {
  if (grid.blocks == 0) return;
  constexpr size_t kDefaultSharedLimit = size_t{48} << 10;
  if (grid.shared_bytes > shared_memory_limit(stream)) {
    throw InputError(std::string(name) + ": these sizes need " + std::to_string(grid.shared_bytes >> 10) +
                     " KB of shared memory, more than this GPU has; use smaller settings or --device cpu");
  }
  if (grid.shared_bytes > kDefaultSharedLimit) {
    check_cuda(
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, static_cast<int>(grid.shared_bytes)),
        name);
  }
  cudaLaunchAttribute early_launch{};
  early_launch.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early_launch.val.programmaticStreamSerializationAllowed = 1;
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(grid.blocks));
  config.blockDim = dim3(grid.threads);
  config.dynamicSmemBytes = grid.shared_bytes;
  config.stream = gpu_of(stream).stream();
  config.attrs = &early_launch;
  static const bool kAwaits = awaits_previous_kernel(kernel, name);  // all kernels are compiled alike
  config.numAttrs = kAwaits ? 1 : 0;
  check_cuda(cudaLaunchKernelEx(&config, kernel, arguments...), name);
}

}  // namespace poise
