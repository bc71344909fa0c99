// loss = cross-entropy(target, softmax(relu(W p + b))); forward and backward.
// One block per 16 positives, in three phases over shared memory: logits, softmax, then both gradients, those of W and
// b summed over the block before they reach an atomic. Bound by the latency of the phases.
#include "kernels/cuda/block.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/row_sums.cuh"
#include "kernels/topic_loss/topic_loss.h"

namespace poise {
namespace {

constexpr int kThreads = 512;
constexpr int kPositives = 16;

struct Tiles {
  Tile<float> means;      // [positives, dim]
  Tile<float> logits;     // [positives, topics]
  Tile<float> targets;    // [positives, topics]
  Tile<float> gradients;  // [positives, topics]: relu(logit), its exponential, then the logit's gradient

  POISE_INLINE Tiles(SharedLayout& layout, const TopicLoss& op)
      : means(layout.quad_rows(kPositives, op.means.columns)),
        logits(layout.tile<float>(kPositives, op.targets.columns | 1)),
        targets(layout.tile<float>(kPositives, op.targets.columns | 1)),
        gradients(layout.tile<float>(kPositives, op.targets.columns | 1)) {}
};

__global__ void __launch_bounds__(kThreads)
    topic_loss_kernel(const TopicLoss op, const FixedPointRows weights, const FixedPointRows bias) {
  await_previous_kernel();
  const auto tiles = shared_tiles<Tiles>(op);
  const int64_t first = block_index() * kPositives;
  const auto rows = static_cast<int>(lesser(op.means.rows - first, kPositives));
  const int topics = op.targets.columns;
  const int quads = quads_in(op.means.columns);

  stage_rows(op.means.slice({first, first + rows}), tiles.means);
  for_cells(rows, topics, [&](int row, int topic) {
    const float logit = op.bias(0, topic) + dot_rows(op.means.row(first + row), op.weights.row(topic), quads);
    tiles.logits(row, topic) = logit;
    tiles.gradients(row, topic) = greater(logit, 0.F);
    tiles.targets(row, topic) = op.targets(op.users[first + row], topic);
  });
  __syncthreads();

  for_items(rows, [&](int row) {
    const float scale = op.scales[first + row];
    const Exponentials softmax = exponentiate(tiles.gradients.row(row), topics);
    const float log_normaliser = softmax.top + fast_log(softmax.sum);
    const float inverse_sum = 1 / softmax.sum;
    float loss = 0;
    for (int topic = 0; topic < topics; ++topic) {
      const float logit = tiles.logits(row, topic);
      const float target = tiles.targets(row, topic);
      loss += topic_head_loss(logit, log_normaliser, target);
      tiles.gradients(row, topic) =
          scale * topic_head_gradient(logit, tiles.gradients(row, topic) * inverse_sum, target);
    }
    op.losses[first + row] += scale * loss;
  });
  __syncthreads();

  for_cells(rows, quads, [&](int row, int at) {
    float4 sum = quad(op.mean_gradients.row(first + row), at);
#pragma unroll 5
    for (int topic = 0; topic < topics; ++topic) {
      sum = add_scaled(sum, tiles.gradients(row, topic), quad(op.weights.row(topic), at));
    }
    quad(op.mean_gradients.row(first + row), at) = sum;
  });
  // The bias is one more column, whose input is 1.
  for_cells(topics, op.means.columns + 1, [&](int topic, int at) {
    const bool is_bias = at == op.means.columns;
    float sum = 0;
    for (int row = 0; row < rows; ++row) sum += tiles.gradients(row, topic) * (is_bias ? 1.F : tiles.means(row, at));
    if (is_bias) {
      add_to(bias, 0, topic, sum);
    } else {
      add_to(weights, topic, at, sum);
    }
  });
}

}  // namespace

void TopicLoss::on_cuda(Stream& stream) const {
  launch(stream, kName, topic_loss_kernel, {ceil_div(means.rows, kPositives), kThreads, shared_bytes_of<Tiles>(*this)},
         *this, weight_gradients->fixed_point(), bias_gradients->fixed_point());
}

}  // namespace poise
