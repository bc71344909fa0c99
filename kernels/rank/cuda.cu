// rank = 1 + the number of places that precede the answer.
// One block per answer, a single warp for a short row, reading the row in 128-bit words. Bound by memory bandwidth.
#include "kernels/cuda/block.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/rank/rank.h"

namespace poise {
namespace {

constexpr int kMostThreads = 256;
constexpr int kShortRow = 512;

struct Counts {
  int32_t ahead;
  int32_t known_ahead;
  int32_t not_finite;
};

__global__ void __launch_bounds__(kMostThreads) rank_kernel(const Rank op) {
  await_previous_kernel();
  auto& total = *reinterpret_cast<Counts*>(dynamic_shared_memory());
  const Answer answer = op.answers[block_index()];
  const ScoredPlace target = op.cell(answer.row, answer.column);
  if (thread_index() == 0) total = {0, 0, is_finite(target.score) ? 0 : 1};
  __syncthreads();

  Counts own{};
  const auto count = [&](int column, float score) {
    own.ahead += ScoredPlace{score, op.tile.place(answer.row, column)}.precedes(target) ? 1 : 0;
    own.not_finite += is_finite(score) ? 0 : 1;
  };
  const float* scores = op.tile.scores.row(answer.row);
#pragma unroll 4
  for (int at = thread_index(); at < answer.rivals / 4; at += block_size()) {
    const float4 values = quad(scores, at);
    count(4 * at, values.x);
    count(4 * at + 1, values.y);
    count(4 * at + 2, values.z);
    count(4 * at + 3, values.w);
  }
  for_items(answer.rivals % 4, [&](int back) { count(answer.rivals - 1 - back, scores[answer.rivals - 1 - back]); });
  const Span entries = op.history(answer.row);
  for (int64_t entry = entries.begin + thread_index(); entry < entries.end; entry += block_size()) {
    own.known_ahead += op.cell(answer.row, op.histories.values[entry]).precedes(target) ? 1 : 0;
  }

  own = {warp_sum(own.ahead), warp_sum(own.known_ahead), warp_sum(own.not_finite)};
  if (lane_index() == 0) {
    atomicAdd(&total.ahead, own.ahead);
    atomicAdd(&total.known_ahead, own.known_ahead);
    atomicAdd(&total.not_finite, own.not_finite);
  }
  __syncthreads();
  if (thread_index() == 0)
    op.ranks[block_index()] = Ranks::from_counts(total.ahead, total.known_ahead, total.not_finite);
}

}  // namespace

void Rank::on_cuda(Stream& stream) const {
  launch(stream, kName, rank_kernel,
         {answers.size, tile.scores.columns <= kShortRow ? kWarp : kMostThreads, sizeof(Counts)}, *this);
}

}  // namespace poise
