// value = dropout(relu(value)). One warp per row. Bound by memory bandwidth.
#include "kernels/activate/activate.h"
#include "kernels/cuda/team.cuh"

namespace poise {

void Activate::on_cuda(Stream& stream) const { launch_rows(stream, kName, values.rows, *this); }

void ActivateBackward::on_cuda(Stream& stream) const { launch_rows(stream, kName, values.rows, *this); }

}  // namespace poise
