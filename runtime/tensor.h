#pragma once

#include <algorithm>
#include <vector>

#include "runtime/stream.h"

namespace poise {

// Owns a matrix or a vector on a stream's device. Nothing is copied unless asked for by name.
template <class T>
class Tensor {
 public:
  Tensor() = default;

  // A dense vector of zeros.
  Tensor(Stream& stream, int64_t size) : Tensor(stream, size, 1, 1) {}

  // A matrix of zeros with padded rows.
  Tensor(Stream& stream, int64_t rows, int columns) : Tensor(stream, rows, columns, padded(columns)) {}

  Tensor(Stream& stream, int64_t rows, int columns, int stride)
      : stream_(&stream),
        memory_(stream.backend().allocate(std::max<size_t>(rows * stride * sizeof(T), 1)), Release{&stream.backend()}),
        matrix_{static_cast<T*>(memory_.get()), rows, columns, stride} {
    stream.zero(view());
  }

  Tensor(Stream& stream, const std::vector<T>& values) : Tensor(stream, std::ssize(values)) { upload(values); }

  int64_t rows() const { return matrix_.rows; }
  int columns() const { return matrix_.columns; }
  Matrix<T> matrix() const { return matrix_; }
  View<T> view() const { return {matrix_.data, matrix_.rows * matrix_.stride}; }  // padding included

  // Host values are row-major without padding.
  void upload(const std::vector<T>& values) {
    if (matrix_.stride == columns()) return stream_->upload(values.data(), view());
    stream_->upload(restride(values, columns(), matrix_.stride).data(), view());
  }

  std::vector<T> download() const {
    if (matrix_.stride == columns()) return stream_->download(view());
    return restride(stream_->download(view()), matrix_.stride, columns());
  }

 private:
  std::vector<T> restride(const std::vector<T>& values, int from, int to) const {
    std::vector<T> result(rows() * to);
    for (int64_t row = 0; row < rows(); ++row) std::copy_n(&values[row * from], columns(), &result[row * to]);
    return result;
  }

  Stream* stream_ = nullptr;
  Allocation memory_;
  Matrix<T> matrix_;
};

}  // namespace poise
