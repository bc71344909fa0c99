// negative = the r-th unvisited place, r uniform.
// One thread per call of the generator, which serves four negatives. Bound by the latency of the binary searches;
// a warp's threads search the same few lists, which stay in L1.
#include "kernels/cuda/block.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/sample_negatives/sample_negatives.h"

namespace poise {
namespace {

constexpr int kThreads = 256;

__global__ void __launch_bounds__(kThreads) sample_negatives_kernel(const SampleNegatives op) {
  await_previous_kernel();
  const int64_t row = grid_index() / op.draws_per_row();
  const auto draw = static_cast<int>(grid_index() % op.draws_per_row());
  if (row < op.users.size) op.sample(row, draw);
}

}  // namespace

void SampleNegatives::on_cuda(Stream& stream) const {
  launch(stream, kName, sample_negatives_kernel, {ceil_div(users.size * draws_per_row(), kThreads), kThreads}, *this);
}

}  // namespace poise
