// Each row has one owner, which adds its shards in order. A row keeps its owner from step to step, so its moments
// stay in that worker's cache.
#include "kernels/cpu/dense.h"
#include "kernels/cpu/simd.h"
#include "kernels/update_rows/update_rows.h"

namespace poise {
namespace {

constexpr int kBatch = 256;
constexpr int kPrefetchDistance = 4;

struct Workspace {
  float* gradient;  // [stride]
  int32_t* slots;   // [kBatch]

  Workspace(Stream& stream, int stride)
      : gradient(stream.scratch<float>(stride).data), slots(stream.scratch<int32_t>(kBatch).data) {}
};

POISE_INLINE void update_padded(const TrainedTable& table, OptimiserStep step, int32_t row, const float* gradient) {
  float* weights = table.weights.row(row);
  float* first = table.first_moments.row(row);
  float* second = table.second_moments.row(row);
  for_lanes(table.weights.stride, [&](int64_t at) { weights[at] = step(weights[at], gradient[at], first[at], second[at]); });
}

POISE_INLINE void clip_to_unit_ball(Matrix<float> row) {
  float squared_norm = 0;
  row_dots(row, row, &squared_norm);
  for_lanes(row.stride, [&, scale = unit_ball_scale(squared_norm)](int64_t at) { row.data[at] *= scale; });
}

// Updates the rows at `slots` of shard `home`, which is the first to hold them.
POISE_INLINE void update_batch(const TrainedTable& table, OptimiserStep step, size_t home, View<const int32_t> slots,
                               float* sum) {
  const std::vector<RowShard>& shards = table.gradients->shards();
  const RowShard& shard = shards[home];
  const int stride = table.weights.stride;
  for (int64_t index = 0; index < slots.size; ++index) {
    const int32_t row = shard.row_at(slots[index]);
    const float* gradient = shard.values_at(slots[index]);
    if (stride == 1) {
      float total = *gradient;
      for (size_t later = home + 1; later < shards.size(); ++later) {
        if (const float* more = shards[later].find(row)) total += *more;
      }
      table.weights(row, 0) = step(table.weights(row, 0), total, table.first_moments(row, 0), table.second_moments(row, 0));
      continue;
    }
    const int32_t ahead = slots[std::min(index + kPrefetchDistance, slots.size - 1)];
    prefetch_row(shard.values_at(ahead), stride);
    for (const Matrix<float>& matrix : {table.weights, table.first_moments, table.second_moments}) {
      prefetch_row(matrix.row(shard.row_at(ahead)), stride);
    }
    for (size_t later = home + 1; later < shards.size(); ++later) {
      if (const float* more = shards[later].find(row)) {
        for_lanes(stride, [&](int64_t at) { sum[at] = gradient[at] + more[at]; });
        gradient = sum;
      }
    }
    update_padded(table, step, row, gradient);
  }
  if (!table.unit_ball) return;
  for (int64_t index = 0; index < slots.size; ++index) {
    const int32_t row = shard.row_at(slots[index]);
    clip_to_unit_ball(table.weights.slice({row, row + 1}));
  }
}

POISE_VECTORISED void update_owned(const TrainedTable table, OptimiserStep step, const Workspace work, Worker worker) {
  const std::vector<RowShard>& shards = table.gradients->shards();
  for (size_t home = 0; home < shards.size(); ++home) {
    const RowShard& shard = shards[home];
    for (int32_t first = 0; first < shard.size(); first += kBatch) {
      int count = 0;
      for (int32_t slot = first; slot < std::min(first + kBatch, shard.size()); ++slot) {
        work.slots[count] = slot;
        count += static_cast<int>(worker.owns(shard.row_at(slot)));
      }
      for (size_t earlier = 0; earlier < home; ++earlier) {
        int kept = 0;
        for (int index = 0; index < count; ++index) {
          work.slots[kept] = work.slots[index];
          kept += static_cast<int>(shards[earlier].find(shard.row_at(work.slots[index])) == nullptr);
        }
        count = kept;
      }
      update_batch(table, step, home, {work.slots, count}, work.gradient);
    }
  }
}

}  // namespace

void UpdateRows::on_cpu(Stream& stream) const {
  int stride = 1;
  int64_t rows = 0;
  for (const TrainedTable& table : tables) {
    stride = std::max(stride, table.weights.stride);
    for (const RowShard& shard : table.gradients->shards()) rows += shard.size();
  }
  run_with_workspaces<Workspace>(
      stream, stream.workers_for(rows, 128),
      [&](Worker worker, const Workspace& work) {
        for (const TrainedTable& table : tables) update_owned(table, step, work, worker);
      },
      stride);
  for (const TrainedTable& table : tables) table.gradients->advance();
}

}  // namespace poise
