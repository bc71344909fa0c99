// Row copies, and their sums by index. One warp per row. Bound by memory latency.
#include "kernels/cuda/team.cuh"
#include "kernels/gather_rows/gather_rows.h"

namespace poise {

void GatherRows::on_cuda(Stream& stream) const { launch_rows(stream, kName, rows.rows, *this); }

void ScatterRows::on_cuda(Stream& stream) const { launch_rows(stream, kName, rows.rows, *this); }

}  // namespace poise
