// Causal attention with decay in time and distance, for all prefixes; two kernels each way. One warp per token. A
// window of 64 states is 64 KB, which neighbouring warps share through L1, whose bandwidth is the bound.
#include "kernels/cuda/team.cuh"
#include "kernels/power_law_attention/power_law_attention.h"

namespace poise {

void PowerLawAttention::on_cuda(Stream& stream) const {
  launch_rows(stream, kName, states.rows, ScoreTokens{*this});
  launch_rows(stream, kName, states.rows, AttendToPrefix{*this});
}

void PowerLawAttentionBackward::on_cuda(Stream& stream) const {
  launch_rows(stream, kName, state_gradients.rows, FindLogitGradients{*this});
  launch_rows(stream, kName, state_gradients.rows, FindTokenGradients{*this});
}

}  // namespace poise
