// The passes before and after the product that gives a pairwise model's scores. One warp per row. Bound by memory
// bandwidth.
#include "kernels/cuda/team.cuh"
#include "kernels/pair_scores/pair_scores.h"

namespace poise {

void PairFactors::on_cuda(Stream& stream) const { launch_rows(stream, kName, factors.rows, *this); }

void FinishPairScores::on_cuda(Stream& stream) const { launch_rows(stream, kName, tile.scores.rows, *this); }

}  // namespace poise
