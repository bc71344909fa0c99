// mixed = sum over recent tokens of interpolation weights * spread. One warp per token. Bound by L2 bandwidth.
#include "kernels/cuda/team.cuh"
#include "kernels/window_mix/window_mix.h"

namespace poise {

void WindowMix::on_cuda(Stream& stream) const { launch_rows(stream, kName, to.rows, *this); }

}  // namespace poise
