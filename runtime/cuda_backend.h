#pragma once

#include <cuda_runtime_api.h>

#include "runtime/device.h"

namespace poise {

// Throws an Error that begins with `what` unless the call succeeded.
void check_cuda(cudaError_t status, const char* what);

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(int index);
  CudaBackend(const CudaBackend&) = delete;
  CudaBackend& operator=(const CudaBackend&) = delete;
  ~CudaBackend() override;

  std::string description() const override { return properties_.name; }
  void* allocate(size_t bytes) override;
  void release(void* memory) noexcept override;
  void zero(void* memory, size_t bytes) override;
  void copy_in(void* device, const void* host, size_t bytes) override;
  void copy_out(void* host, const void* device, size_t bytes) override;
  void synchronize() override;

  cudaStream_t stream() const { return stream_; }
  const cudaDeviceProp& properties() const { return properties_; }

 private:
  cudaDeviceProp properties_{};
  cudaStream_t stream_ = nullptr;
};

}  // namespace poise
