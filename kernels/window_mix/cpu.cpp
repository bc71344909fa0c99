#include "kernels/cpu/team.h"
#include "kernels/window_mix/window_mix.h"

namespace poise {

void WindowMix::on_cpu(Stream& stream) const { run_rows(stream, to.rows, *this); }

}  // namespace poise
