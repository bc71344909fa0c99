// mixed = sum_l sigmoid(v_l . h_l) h_l. One warp per token, whose states stay in L1. Bound by memory bandwidth.
#include "kernels/cuda/team.cuh"
#include "kernels/layer_attention/layer_attention.h"

namespace poise {

void LayerAttention::on_cuda(Stream& stream) const { launch_rows(stream, kName, mixed.rows, *this); }

void LayerAttentionBackward::on_cuda(Stream& stream) const { launch_rows(stream, kName, mixed_gradients.rows, *this); }

}  // namespace poise
