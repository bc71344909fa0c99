// rival = the owner of a ticket near the centre; weight = 1 / its expected number of draws.
// One warp per query, with a draw on each lane. Bound by the latency of one lookup.
#include "kernels/cuda/team.cuh"
#include "kernels/sample_nearby/sample_nearby.h"

namespace poise {

void SampleNearby::on_cuda(Stream& stream) const { launch_rows(stream, kName, rivals.rows, DrawNearby(*this)); }

}  // namespace poise
