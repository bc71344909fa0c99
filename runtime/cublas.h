// cuBLAS is loaded when it is first used: linking it would cost every start 200 MB, and fail where it is absent.
#pragma once

#include <cublas_v2.h>

namespace poise {

struct CublasApi {
  decltype(&cublasCreate_v2) create;
  decltype(&cublasDestroy_v2) destroy;
  decltype(&cublasSetStream_v2) set_stream;
  cublasStatus_t (*gemm)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int, const void*, const void*,
                         cudaDataType, int, const void*, cudaDataType, int, const void*, void*, cudaDataType, int,
                         cublasComputeType_t, cublasGemmAlgo_t);
};

// The executor has its own.
CublasApi load_cublas();

void check_cublas(cublasStatus_t status, const char* what);

struct Cublas {
  explicit Cublas(cudaStream_t stream);
  Cublas(const Cublas&) = delete;
  Cublas& operator=(const Cublas&) = delete;
  ~Cublas() { api.destroy(handle); }

  CublasApi api = load_cublas();
  cublasHandle_t handle = nullptr;
};

}  // namespace poise
