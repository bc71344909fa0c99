// Sums of Gaussians around a user's places. For GeoMF a block takes 512 places, a thread each. For LORE a block takes a
// query, and a warp each place that the chain reaches. Both are bound by the special function units.
#include "kernels/cuda/block_team.cuh"
#include "kernels/density_scores/density_scores.h"

namespace poise {

void AddActivity::on_cuda(Stream& stream) const { launch_blocks(stream, kName, blocks(), *this); }

void ChainScores::on_cuda(Stream& stream) const { launch_blocks(stream, kName, tile.scores.rows, *this); }

}  // namespace poise
