// AdamW or SGD with a clipped gradient: one pass for the norm, which stays on the device, and one for the step.
// One warp per chunk of 2,048 values. Bound by memory bandwidth.
#include "kernels/cuda/team.cuh"
#include "kernels/update_dense/update_dense.h"

namespace poise {

void UpdateDense::on_cuda(Stream& stream) const {
  run_passes(stream, [&](int64_t rows, const auto& program) { launch_rows(stream, kName, rows, program); });
}

}  // namespace poise
