#include "kernels/cpu/dense.h"

#include <algorithm>
#include <limits>

#include "kernels/cpu/simd.h"
#include "kernels/formulas/elementary.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/dense.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace poise::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, kRowAlignment>;
using Vector = hn::Vec<Floats>;
constexpr Floats kFloats;
constexpr int kLanes = hn::MaxLanes(kFloats);
constexpr int kAccumulators = kLanes == 16 ? 24 : 12;  // three quarters of the registers

struct Product {
  Strided left;
  Matrix<const float> right;
  Matrix<float> result;
  bool add = false;
};

// A block of the result stays in registers over the whole inner dimension.
template <int kRows, int kVectors>
HWY_INLINE void multiply_block(const Product& product, int64_t row, int column) {
  Vector sums[kRows * kVectors];
  const Matrix<float> result = product.result;
  const Strided left = product.left;
#pragma GCC unroll 24
  for (int at = 0; at < kRows * kVectors; ++at) {
    sums[at] = product.add ? hn::Load(kFloats, &result(row + at / kVectors, column + at % kVectors * kLanes))
                           : hn::Zero(kFloats);
  }
  const float* factors = left.data + row * left.row_step;
  const float* right = product.right.data + column;
  for (int64_t inner = product.right.rows; inner > 0; --inner) {
#pragma GCC unroll 24
    for (int at = 0; at < kRows * kVectors; ++at) {
      sums[at] = hn::MulAdd(hn::Set(kFloats, factors[at / kVectors * left.row_step]),
                            hn::Load(kFloats, right + at % kVectors * kLanes), sums[at]);
    }
    factors += left.column_step;
    right += product.right.stride;
  }
#pragma GCC unroll 24
  for (int at = 0; at < kRows * kVectors; ++at) {
    hn::Store(sums[at], kFloats, &result(row + at / kVectors, column + at % kVectors * kLanes));
  }
}

template <int kRows, int kVectors>
void multiply_rows(const Product& product, int64_t row, int column) {
  for (; row + kRows <= product.result.rows; row += kRows) multiply_block<kRows, kVectors>(product, row, column);
  if constexpr (kRows > 1) {
    if (row < product.result.rows) multiply_rows<kRows - 1, kVectors>(product, row, column);
  }
}

template <int kVectors = kAccumulators / 6>
void multiply_columns(const Product& product, int column) {
  for (; column + kVectors * kLanes <= padded(product.result.columns); column += kVectors * kLanes) {
    multiply_rows<std::min(kAccumulators / kVectors, 8), kVectors>(product, 0, column);
  }
  if constexpr (kVectors > 1) multiply_columns<kVectors / 2>(product, column);
}

void multiply_tiles(Strided left, Matrix<const float> right, Matrix<float> result, bool add) {
  multiply_columns({left, right, result, add}, 0);
}

// Splitting even from odd lanes, log2(lanes) times over, transposes a square of any vector width.
HWY_INLINE void transpose_square([[maybe_unused]] Vector (&square)[kLanes]) {
#if HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 4
  for (int width = 1; width < kLanes; width *= 2) {
    Vector split[kLanes];
#pragma GCC unroll 8
    for (int64_t pair = 0; pair < kLanes / 2; ++pair) {
      split[pair] = hn::ConcatEven(kFloats, square[2 * pair + 1], square[2 * pair]);
      split[pair + kLanes / 2] = hn::ConcatOdd(kFloats, square[2 * pair + 1], square[2 * pair]);
    }
#pragma GCC unroll 16
    for (int at = 0; at < kLanes; ++at) square[at] = split[at];
  }
#endif
}

void transpose_tile(Matrix<const float> source, Matrix<float> result) {
  for (int row = 0; row < padded(static_cast<int>(source.rows)); row += kLanes) {
    for (int column = 0; column < result.rows; column += kLanes) {
      Vector square[kLanes];
#pragma GCC unroll 16
      for (int at = 0; at < kLanes; ++at) {
        square[at] = row + at < source.rows ? hn::Load(kFloats, &source(row + at, column)) : hn::Zero(kFloats);
      }
      transpose_square(square);
#pragma GCC unroll 16
      for (int at = 0; at < kLanes; ++at) {
        if (column + at < result.rows) hn::Store(square[at], kFloats, &result(column + at, row));
      }
    }
  }
}

void dot_each_row(Matrix<const float> first, Matrix<const float> second, float* dots) {
  for (int64_t row = 0; row < first.rows; ++row) {
    Vector sum = hn::Zero(kFloats);
    for (int at = 0; at < first.columns; at += kLanes) {
      sum = hn::MulAdd(hn::Load(kFloats, &first(row, at)), hn::Load(kFloats, &second(row, at)), sum);
    }
    dots[row] = hn::GetLane(hn::SumOfLanes(kFloats, sum));
  }
}

// Three passes over all rows, so that the long latencies of different rows overlap.
HWY_FLATTEN void softmax_each_row(Matrix<float> rows, float* log_normalisers) {
  const Vector lowest = hn::Set(kFloats, std::numeric_limits<float>::lowest());
  const auto in_row = [&](int at) HWY_ATTR { return hn::FirstN(kFloats, std::max(rows.columns - at, 0)); };
  for (int64_t row = 0; row < rows.rows; ++row) {
    Vector top = lowest;
    for (int at = 0; at < rows.columns; at += kLanes) {
      top = hn::Max(top, hn::IfThenElse(in_row(at), hn::Load(kFloats, &rows(row, at)), lowest));
    }
    top = hn::MaxOfLanes(kFloats, top);
    if (log_normalisers != nullptr) log_normalisers[row] = hn::GetLane(top);
    for (int at = 0; at < rows.stride; at += kLanes) {
      hn::Store(hn::Sub(hn::Load(kFloats, &rows(row, at)), top), kFloats, &rows(row, at));
    }
  }
  for_lanes(rows.rows * rows.stride, [data = rows.data](int64_t at) { data[at] = fast_exp(data[at]); });
  for (int64_t row = 0; row < rows.rows; ++row) {
    Vector sum = hn::Zero(kFloats);
    for (int at = 0; at < rows.columns; at += kLanes) {
      sum = hn::Add(sum, hn::IfThenElseZero(in_row(at), hn::Load(kFloats, &rows(row, at))));
    }
    sum = hn::SumOfLanes(kFloats, sum);
    if (log_normalisers != nullptr) log_normalisers[row] += fast_log(hn::GetLane(sum));
    for (int at = 0; at < rows.stride; at += kLanes) {
      const Vector share = hn::Div(hn::Load(kFloats, &rows(row, at)), sum);
      hn::Store(hn::IfThenElseZero(in_row(at), share), kFloats, &rows(row, at));
    }
  }
}

}  // namespace poise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace poise {

HWY_EXPORT(multiply_tiles);
HWY_EXPORT(transpose_tile);
HWY_EXPORT(dot_each_row);
HWY_EXPORT(softmax_each_row);

void multiply(Strided left, Matrix<const float> right, Matrix<float> result) {
  HWY_DYNAMIC_DISPATCH(multiply_tiles)(left, right, result, false);
}

void multiply_add(Strided left, Matrix<const float> right, Matrix<float> result) {
  HWY_DYNAMIC_DISPATCH(multiply_tiles)(left, right, result, true);
}

void transpose(Matrix<const float> source, Matrix<float> result) {
  HWY_DYNAMIC_DISPATCH(transpose_tile)(source, result);
}

void row_dots(Matrix<const float> first, Matrix<const float> second, float* dots) {
  HWY_DYNAMIC_DISPATCH(dot_each_row)(first, second, dots);
}

void softmax_rows(Matrix<float> rows, float* log_normalisers) {
  HWY_DYNAMIC_DISPATCH(softmax_each_row)(rows, log_normalisers);
}

}  // namespace poise
#endif
