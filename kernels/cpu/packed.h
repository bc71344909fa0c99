// Operands of large products, packed into 32-bit words along the inner dimension: one float each, or two bf16. Words
// are held as floats, so one register kernel and one transposition serve both precisions.
#pragma once

#include "kernels/cpu/dense.h"
#include "kernels/formulas/precision.h"
#include "runtime/stream.h"

namespace poise {

// A matrix as a product reads it, [outer, inner].
struct Factor {
  Matrix<const float> matrix;
  bool inner_is_rows = false;
  const int32_t* chosen_rows = nullptr;  // if given, the matrix is matrix.rows of these

  int64_t outer() const { return inner_is_rows ? matrix.columns : matrix.rows; }
  int64_t inner() const { return inner_is_rows ? matrix.rows : matrix.columns; }
  const float* row(int64_t index) const { return matrix.row(chosen_rows != nullptr ? chosen_rows[index] : index); }
};

class Packer {
 public:
  static constexpr int kPanel = 64;       // columns of the result that the register kernel covers
  static constexpr int kMostWords = 144;  // a panel this deep stays in L1
  static constexpr int kMostRows = 384;   // and this many rows of the left operand in L2

  Packer(Stream& stream, Precision precision);

  // The inner dimension in even blocks of at most kMostWords.
  int64_t block_size(int64_t inner) const;
  int words_in(Span inner) const { return static_cast<int>(ceil_div(inner.size(), per_word_)); }

  // [outer, words], valid until the next call.
  Matrix<const float> pack_left(const Factor& factor, Span outer, Span inner) const;
  // [words, kPanel], into `panel` or else into the packer's own.
  Matrix<const float> pack_right(const Factor& factor, Span outer, Span inner, float* panel = nullptr) const;

  void multiply(Matrix<const float> left, Matrix<const float> right, Matrix<float> result, bool add) const;

  // result (+)= left * right', on one thread, for some rows and columns of the result.
  void multiply(const Factor& left, const Factor& right, Matrix<float> result, bool add, Span rows, Span columns) const;

 private:
  Matrix<const float> pack(const Factor& factor, Span outer, Span inner, bool words_are_rows, Matrix<float> out) const;

  int per_word_;
  float* left_;
  float* right_;
  float* unturned_;
};

// A right operand that is packed once, for many products with few rows.
class PackedWeights {
 public:
  PackedWeights() = default;
  PackedWeights(Stream& stream, const Factor& weights, Precision precision);

  // result (+)= left * weights'
  void multiply(const Packer& packer, const Factor& left, Matrix<float> result, bool add = false) const;

 private:
  float* panel(int64_t first_inner, int64_t first_column) const {
    return words_ + (first_inner / block_ * round_up(columns_, Packer::kPanel) + first_column) * block_words_;
  }

  float* words_ = nullptr;
  int64_t inner_ = 0;
  int64_t columns_ = 0;
  int64_t block_ = 0;
  int block_words_ = 0;
};

// On all threads.
void multiply_in_parallel(Stream& stream, const Factor& left, const Factor& right, Matrix<float> result, bool add,
                          Precision precision);

}  // namespace poise
