// feature = ln(1 + scale * sum over a place's visits of exp(-rates . costs)) / 2
// One block per query. Threads take a step each for its costs, whose product with the rates is one small
// matrix product; then a warp takes a place, with a feature on each lane.
// Bound by the latency of the longest list of visits.
#include "kernels/cuda/block_team.cuh"
#include "kernels/history_features/program.h"

namespace poise {

void HistoryFeatures::on_cuda(Stream& stream) const {
  launch_blocks(stream, kName, moments.size, DescribeHistory{*this});
}

}  // namespace poise
