// loss = sum over negatives of loss(score(positive), score(negative)), with the scores of pair_loss.h.
// One block per 16 positives; a warp takes a pair, with neighbouring lanes on neighbouring columns of its two rows.
// Bound by the latency of gathering rows, and by the atomic additions.
#include "kernels/cuda/block_team.cuh"
#include "kernels/pair_loss/program.h"

namespace poise {

void PairLosses::on_cuda(Stream& stream) const {
  launch_blocks(stream, kName, LearnPairs{*this}.groups(), LearnPairs{*this});
}

void AddRows::on_cuda(Stream& stream) const { launch_blocks(stream, kName, ceil_div(rows.rows, kGroup), *this); }

}  // namespace poise
