#pragma once

#include <numeric>

#include "models/data/visits.h"

namespace poise {

// A sparse matrix on the host, built row by row.
struct SparseRows {
  PackedLists columns;
  std::vector<float> weights;

  void add(int32_t column, float weight) {
    columns.values.push_back(column);
    weights.push_back(weight);
  }
  Span span(int64_t row) const { return {columns.offsets[row], columns.offsets[row + 1]}; }
  Sparse stage(Stream& stream) const { return {columns.stage(stream), stream.stage(weights).data}; }
};

// The transpose of some lists, with the position of each entry in the original.
struct Transposed {
  PackedLists lists;
  std::vector<int32_t> sources;

  Transposed(const PackedLists& original, int64_t columns) : sources(original.values.size()) {
    lists.offsets.resize(columns + 1);
    lists.values.resize(sources.size());
    for (const int32_t column : original.values) ++lists.offsets[column + 1];
    std::partial_sum(lists.offsets.begin(), lists.offsets.end(), lists.offsets.begin());
    std::vector<int64_t> next = lists.offsets;
    for (int32_t row = 0, entry = 0; row < original.count(); ++row) {
      for (const int32_t column : original[row]) {
        lists.values[next[column]] = row;
        sources[next[column]++] = entry++;
      }
    }
  }
};

class DeviceSparse {
 public:
  DeviceSparse(Stream& stream, const PackedLists& columns, const std::vector<float>& weights)
      : columns_(stream, columns), weights_(stream, weights) {}
  DeviceSparse(Stream& stream, const SparseRows& rows) : DeviceSparse(stream, rows.columns, rows.weights) {}

  Sparse matrix() const { return {columns_.lists(), weights_.view().data}; }

 private:
  DeviceLists columns_;
  Tensor<float> weights_;
};

}  // namespace poise
