// loss = sum of hinges on (user slope + place slope + shared slope) * distance; forward and backward.
// Eight lanes per positive, one negative each at a time. Sums over a positive, and the shared slope's over the warp,
// are taken by shuffles before they reach an atomic. Bound by the latency of two dependent gathers.
#include "kernels/cuda/block.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/row_sums.cuh"
#include "kernels/geo_loss/geo_loss.h"

namespace poise {
namespace {

constexpr int kThreads = 128;
constexpr int kTeam = 8;

struct Scored {
  float distance;
  float score;
};

__device__ __forceinline__ Scored score_pair(const GeoLoss& op, int64_t row, int column) {
  const Geography& geography = op.geography;
  const int32_t place = op.pairs.place(row, column);
  const float distance = geography.scale(squared_chord(op.centres[row], geography.locations[place]));
  return {distance, geo_score(geography.user_slopes[op.pairs.users[row]], geography.place_slopes[place],
                              geography.shared_slope[0], distance)};
}

__global__ void __launch_bounds__(kThreads, 4)
    geo_loss_kernel(const GeoLoss op, const FixedPointRows users, const FixedPointRows places,
                    const FixedPointRows shared) {
  await_previous_kernel();
  const int64_t row = grid_index() / kTeam;
  const int member = thread_index() % kTeam;
  const bool in_batch = row < op.centres.size;
  float positive_distance = 0;
  float loss = 0;
  float total_slope = 0;
  float to_user = 0;
  if (in_batch) {
    const Scored positive = score_pair(op, row, 0);
    positive_distance = positive.distance;
    for (int column = 1 + member; column < op.pairs.width(); column += kTeam) {
      const Scored negative = score_pair(op, row, column);
      const float slope = op.hinge.slope(positive.score, negative.score, op.pairs.counts(row, column));
      loss += op.hinge.loss(positive.score, negative.score, slope);
      total_slope += slope;
      to_user += slope * (negative.distance - positive.distance);
      if (slope != 0) add_to(places, op.pairs.place(row, column), 0, slope * negative.distance);
    }
  }
  const float to_shared = warp_sum(to_user);
  loss = warp_sum<kTeam>(loss);
  total_slope = warp_sum<kTeam>(total_slope);
  to_user = warp_sum<kTeam>(to_user);
  if (lane_index() == 0 && op.shared_gradient != nullptr) add_to(shared, 0, 0, to_shared);
  if (!in_batch || member != 0) return;
  op.losses[row] += loss;
  if (total_slope == 0) return;
  add_to(places, op.pairs.positives[row], 0, -total_slope * positive_distance);
  add_to(users, op.pairs.users[row], 0, to_user);
}

}  // namespace

void GeoLoss::on_cuda(Stream& stream) const {
  launch(stream, kName, geo_loss_kernel, {ceil_div(centres.size * kTeam, kThreads), kThreads}, *this,
         user_gradients->fixed_point(), place_gradients->fixed_point(),
         shared_gradient != nullptr ? shared_gradient->fixed_point() : FixedPointRows{});
}

}  // namespace poise
