// Rounding to bf16 happens while blocks are packed, so no operand is ever copied whole.
#include "kernels/cpu/packed.h"
#include "kernels/mat_mul/mat_mul.h"

namespace poise {

void MatMul::on_cpu(Stream& stream) const {
  multiply_in_parallel(stream, {left.matrix, left.transposed}, {right.matrix, !right.transposed}, result, add,
                       precision);
}

}  // namespace poise
