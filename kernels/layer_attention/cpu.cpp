#include "kernels/cpu/team.h"
#include "kernels/layer_attention/layer_attention.h"

namespace poise {

void LayerAttention::on_cpu(Stream& stream) const { run_rows(stream, mixed.rows, *this); }

void LayerAttentionBackward::on_cpu(Stream& stream) const { run_rows(stream, mixed_gradients.rows, *this); }

}  // namespace poise
