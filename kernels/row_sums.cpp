#include "kernels/row_sums.h"

#include <limits>

namespace poise {

RowShard::RowShard(Backend& backend, int64_t rows, int stride)
    : slots_(rows),
      rows_(rows),
      values_(backend.allocate((rows + kRowsAhead) * stride * sizeof(float)), Release{&backend}),
      stride_(stride) {}

Matrix<float> RowShard::open_all(int columns) {
  for (int32_t row = size_; row < std::ssize(rows_); ++row) open(row);
  return {values_at(0), size_, columns, stride_};
}

RowSums::RowSums(Stream& stream, Matrix<const float> table) : table_(table) {
  if (stream.device().is_cuda()) {
    sums_ = {stream, table.rows, table.columns, table.stride};
    stamps_ = {stream, table.rows};
    return;
  }
  for (int worker = 0; worker < stream.threads(); ++worker) {
    shards_.emplace_back(stream.backend(), table.rows, table.stride);
    totals_.emplace_back(stream.backend(), table.rows, table.stride);
  }
}

void RowSums::advance() {
  for (RowShard& shard : shards_) shard.clear();
  stamp_ = stamp_ % std::numeric_limits<int32_t>::max() + 1;
}

std::vector<float> RowSums::download() const {
  std::vector<float> dense(table_.rows * table_.columns);
  if (shards_.empty()) std::ranges::transform(sums_.download(), dense.begin(), FixedPointRows::to_float);
  for (const RowShard& shard : shards_) {
    for (int32_t slot = 0; slot < shard.size(); ++slot) {
      float* row = &dense[int64_t{shard.row_at(slot)} * table_.columns];
      for (int column = 0; column < table_.columns; ++column) row[column] += shard.values_at(slot)[column];
    }
  }
  return dense;
}

}  // namespace poise
