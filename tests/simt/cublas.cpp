// The one cuBLAS product that poise uses, as plain column-major loops in the executor's queue.
#include "runtime/cublas.h"

#include <cmath>

#include "kernels/formulas/precision.h"
#include "tests/simt/scheduler.h"

namespace poise {
namespace {

cublasStatus_t gemm(cublasHandle_t /*handle*/, cublasOperation_t a_form, cublasOperation_t b_form, int m, int n, int k,
                    const void* alpha, const void* a, cudaDataType /*type*/, int lda, const void* b,
                    cudaDataType /*type*/, int ldb, const void* beta, void* c, cudaDataType /*type*/, int ldc,
                    cublasComputeType_t compute, cublasGemmAlgo_t /*algorithm*/) {
  const auto fits = [](const void* data, cublasOperation_t form, int64_t rows, int64_t columns, int64_t leading) {
    if (form != CUBLAS_OP_N) std::swap(rows, columns);
    return leading >= rows && simt::device_memory().holds(data, ((columns - 1) * leading + rows) * sizeof(float));
  };
  if (!fits(a, a_form, m, k, lda) || !fits(b, b_form, k, n, ldb) || !fits(c, CUBLAS_OP_N, m, n, ldc))
    return CUBLAS_STATUS_INVALID_VALUE;
  simt::enqueue([=, scale = *static_cast<const float*>(alpha), kept = *static_cast<const float*>(beta)] {
    const auto at = [&](const void* data, cublasOperation_t form, int64_t row, int64_t column, int64_t leading) {
      const float value =
          static_cast<const float*>(data)[form == CUBLAS_OP_N ? row + column * leading : column + row * leading];
      return compute == CUBLAS_COMPUTE_32F_FAST_16BF && std::isfinite(value) ? low_bf16(bf16_pair(value, 0)) : value;
    };
    for (int64_t column = 0; column < n; ++column) {
      for (int64_t row = 0; row < m; ++row) {
        float sum = 0;
        for (int inner = 0; inner < k; ++inner)
          sum += at(a, a_form, row, inner, lda) * at(b, b_form, inner, column, ldb);
        float& out = static_cast<float*>(c)[row + column * ldc];
        out = scale * sum + (kept == 0 ? 0 : kept * out);
      }
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}

template <class... Arguments>
cublasStatus_t succeed(Arguments... /*arguments*/) {
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

CublasApi load_cublas() { return {succeed, succeed, succeed, gemm}; }

}  // namespace poise
