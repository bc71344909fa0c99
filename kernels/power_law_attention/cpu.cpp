#include "kernels/cpu/team.h"
#include "kernels/power_law_attention/power_law_attention.h"

namespace poise {

void PowerLawAttention::on_cpu(Stream& stream) const {
  run_rows(stream, states.rows, ScoreTokens{*this});
  run_rows(stream, states.rows, AttendToPrefix{*this});
}

void PowerLawAttentionBackward::on_cpu(Stream& stream) const {
  run_rows(stream, state_gradients.rows, FindLogitGradients{*this});
  run_rows(stream, state_gradients.rows, FindTokenGradients{*this});
}

}  // namespace poise
