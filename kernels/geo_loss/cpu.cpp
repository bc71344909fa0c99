// Three passes over a tile of pairs: gather the chords, turn them into distances in vectors, then apply the hinge.
#include "kernels/cpu/simd.h"
#include "kernels/geo_loss/geo_loss.h"

namespace poise {
namespace {

constexpr int kTilePositives = 32;

struct Update {
  int32_t place;
  float gradient;
};

struct Workspace {
  float* distances;  // [pairs]
  Update* updates;   // [pairs]

  Workspace(Stream& stream, int pairs) {
    const View<float> values = stream.scratch<float>(pairs);
    stream.zero(values);
    distances = values.data;
    updates = stream.scratch<Update>(pairs).data;
  }
};

POISE_VECTORISED void run_share(const GeoLoss op, const Workspace work, Worker worker) {
  const Span share = worker.share(op.centres.size);
  const int width = op.pairs.width();
  RowShard& users = op.user_gradients->shard(worker);
  RowShard& places = op.place_gradients->shard(worker);
  float to_shared = 0;
  for (int64_t first = share.begin; first < share.end; first += kTilePositives) {
    const int64_t end = std::min(first + kTilePositives, share.end);
    for (int64_t row = first; row < end; ++row) {
      for (int column = 0; column < width; ++column) work.distances[(row - first) * width + column] = op.chord(row, column);
    }
    for_lanes(int64_t{kTilePositives} * width,
              [&](int64_t at) { work.distances[at] = op.geography.scale(work.distances[at]); });

    int count = 0;  // which pairs are active cannot be predicted, so they are listed without a branch
    for (int64_t row = first; row < end; ++row) {
      const float* distances = work.distances + (row - first) * width;
      const float positive = op.score(row, 0, distances[0]);
      float loss = 0;
      float total_slope = 0;
      float to_user = 0;
      for (int column = 1; column < width; ++column) {
        const Hinge::Result result =
            op.hinge(positive, op.score(row, column, distances[column]), op.pairs.counts(row, column));
        loss += result.loss;
        total_slope += result.slope;
        to_user += result.slope * (distances[column] - distances[0]);
        work.updates[count] = {op.pairs.place(row, column), result.slope * distances[column]};
        count += static_cast<int>(result.slope != 0);
      }
      op.losses[row] += loss;
      if (total_slope == 0) continue;
      work.updates[count++] = {op.pairs.positives[row], -total_slope * distances[0]};
      *users.open(op.pairs.users[row]) += to_user;
      to_shared += to_user;
    }
    for (int index = 0; index < count; ++index) *places.open(work.updates[index].place) += work.updates[index].gradient;
  }
  if (op.shared_gradient != nullptr) *op.shared_gradient->shard(worker).open(0) += to_shared;
}

}  // namespace

void GeoLoss::on_cpu(Stream& stream) const {
  run_with_workspaces<Workspace>(
      stream, stream.workers_for(centres.size, 64),
      [&](Worker worker, const Workspace& work) { run_share(*this, work, worker); }, kTilePositives * pairs.width());
}

}  // namespace poise
