// Single-threaded building blocks for tiles that fit in cache. A BLAS call costs more than a whole product of
// this size. Rows are padded and aligned, as in Matrix.
#pragma once

#include "kernels/strided.h"

namespace poise {

// result = left * right and result += left * right, where left is [result.rows, right.rows].
void multiply(Strided left, Matrix<const float> right, Matrix<float> result);
void multiply_add(Strided left, Matrix<const float> right, Matrix<float> result);

// The same for operands whose 32-bit words each hold two bf16 along the inner dimension.
bool has_bf16_products();
void multiply_bf16_pairs(Strided left, Matrix<const float> right, Matrix<float> result, bool add);

// result(j, i) = source(i, j) for the first result.rows columns of source. Result columns from source.rows up to the
// next multiple of kRowAlignment become zero.
void transpose(Matrix<const float> source, Matrix<float> result);

// dots[i] = first.row(i) . second.row(i)
void row_dots(Matrix<const float> first, Matrix<const float> second, float* dots);

// Softmax of each row in place; the padding becomes zero. Also gives ln sum exp of each row, unless that is null.
void softmax_rows(Matrix<float> rows, float* log_normalisers = nullptr);

}  // namespace poise
