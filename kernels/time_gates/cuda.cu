// gate = product of sigmoid(drive + sigmoid(w interval)). One warp per token. Bound by memory bandwidth.
#include "kernels/cuda/team.cuh"
#include "kernels/time_gates/time_gates.h"

namespace poise {

void TimeGates::on_cuda(Stream& stream) const { launch_rows(stream, kName, timings.rows, *this); }

void TimeGatesBackward::on_cuda(Stream& stream) const { launch_rows(stream, kName, weight_terms.rows, *this); }

}  // namespace poise
