// cuBLAS, which is column-major and so is asked for the transposed product. It rounds FP32 operands for the tensor
// cores itself.
#include "kernels/cuda/launch.cuh"
#include "kernels/mat_mul/mat_mul.h"
#include "runtime/cublas.h"

namespace poise {

void MatMul::on_cuda(Stream& stream) const {
  const Cublas& cublas = gpu_of(stream).cublas();
  const auto operation = [](const Operand& operand) { return operand.transposed ? CUBLAS_OP_T : CUBLAS_OP_N; };
  const auto inner = static_cast<int>(left.transposed ? left.matrix.rows : left.matrix.columns);
  const float one = 1;
  const float kept = add ? 1 : 0;
  check_cublas(
      cublas.api.gemm(cublas.handle, operation(right), operation(left), result.columns, static_cast<int>(result.rows),
                      inner, &one, right.matrix.data, CUDA_R_32F, right.matrix.stride, left.matrix.data, CUDA_R_32F,
                      left.matrix.stride, &kept, result.data, CUDA_R_32F, result.stride,
                      precision == Precision::kBf16 ? CUBLAS_COMPUTE_32F_FAST_16BF : CUBLAS_COMPUTE_32F,
                      CUBLAS_GEMM_DEFAULT),
      kName);
}

}  // namespace poise
