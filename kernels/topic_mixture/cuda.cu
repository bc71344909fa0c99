// theta_k <- (alpha + theta_k sum_i L_ik / (L_i . theta)) / (n + K alpha), with L_ik = p(place_i | k) p(slot_i | k).
// One block per history. Each step has a thread per check-in for the denominators, then a warp per four topics for
// the sums. The rows of a history stay in L1 from step to step, whose bandwidth is the bound.
#include "kernels/cuda/block.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/topic_mixture/topic_mixture.h"

namespace poise {
namespace {

constexpr int kThreads = 128;

struct Tiles {
  float* mixture;           // [topics, padded]
  float* inverse_evidence;  // [check-ins]

  POISE_INLINE Tiles(SharedLayout& layout, const TopicMixture& op)
      : mixture(layout.array<float>(op.mixtures.stride)), inverse_evidence(layout.array<float>(op.longest)) {}
};

__global__ void __launch_bounds__(kThreads) topic_mixture_kernel(const TopicMixture op) {
  await_previous_kernel();
  const auto tiles = shared_tiles<Tiles>(op);
  const Span entries = op.histories.span(block_index());
  const auto checkins = static_cast<int>(entries.size());
  const int topics = op.mixtures.columns;
  const auto likelihood = [&](int checkin, int at) {
    return hadamard(quad(op.place_given_topic.row(op.histories.values[entries.begin + checkin]), at),
                    quad(op.slot_given_topic.row(op.slots[entries.begin + checkin]), at));
  };

  for_items(op.mixtures.stride, [&](int topic) { tiles.mixture[topic] = 1.F / static_cast<float>(topics); });
  __syncthreads();
  for (int iteration = 0; iteration < op.iterations; ++iteration) {
    for_items(checkins, [&](int checkin) {
      float evidence = 0;
      for (int at = 0; at < quads_in(topics); ++at) evidence += dot(likelihood(checkin, at), quad(tiles.mixture, at));
      tiles.inverse_evidence[checkin] = evidence > 0 ? 1 / evidence : 0.F;
    });
    __syncthreads();
    for (int at = thread_index() / kWarp; at < quads_in(topics); at += kThreads / kWarp) {
      float4 support{};
      for (int checkin = lane_index(); checkin < checkins; checkin += kWarp) {
        support = add_scaled(support, tiles.inverse_evidence[checkin], likelihood(checkin, at));
      }
      support = map_quads([](float value) { return warp_sum(value); }, support);
      if (lane_index() != 0) continue;
      quad(tiles.mixture, at) =
          map_quads([&](float expected) { return topic_share(expected, op.alpha, checkins, topics); },
                    hadamard(support, quad(tiles.mixture, at)));
    }
    __syncthreads();
  }

  const Span queries = op.queries.span(block_index());
  for_cells(static_cast<int>(queries.size()), op.mixtures.stride, [&](int index, int topic) {
    const int64_t query = queries.begin + index;
    op.mixtures(query, topic) = topic < topics ? tiles.mixture[topic] * op.slot_probability(query, topic) : 0.F;
  });
}

}  // namespace

void TopicMixture::on_cuda(Stream& stream) const {
  launch(stream, kName, topic_mixture_kernel, {histories.count(), kThreads, shared_bytes_of<Tiles>(*this)}, *this);
}

}  // namespace poise
