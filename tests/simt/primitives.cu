#include "kernels/cuda/block.cuh"
#include "kernels/cuda/launch.cuh"
#include "runtime/tensor.h"
#include "tests/simt/primitives.h"

namespace poise {
namespace {

__global__ void probe_kernel(Matrix<int64_t> results) {
  await_previous_kernel();
  const int self = thread_index();
  const auto result = [&](Primitive primitive) -> int64_t& {
    return results(primitive, static_cast<int>(grid_index()));
  };
  auto* shared = reinterpret_cast<int32_t*>(dynamic_shared_memory());

  result(kShuffle) = __shfl_xor_sync(kAllLanes, self * self, 5);
  result(kBallot) = __ballot_sync(kAllLanes, self % 3 == 0);
  result(kTeamSum) = warp_sum<8>(self);
  // Rounding makes this sum depend on its order.
  result(kFloatSum) = __float2ll_rn(warp_sum(1 / static_cast<float>(self + 3)) * 0x1P40F);
  result(kBlockOr) = __syncthreads_or(grid_index() == 70 ? 7 : 0) != 0 ? 1 : 0;
  shared[self] = 3 * self;
  __syncthreads();
  result(kThroughBlock) = shared[kProbeThreads - 1 - self];
  __syncthreads();
  shared[self] = 5 * self;
  __syncwarp();
  result(kThroughWarp) = shared[self ^ 1];
  result(kBitCounts) = 10000 * __ffs(self * 1021) + 100 * __clz(self * 1021) + __popc(self * 1021);
  const float extreme = self == 0 ? NAN : self == 1 ? 1e30F : -1e30F;
  result(kToFixedPoint) = __float2ll_rn(self < 3 ? extreme : 0.25F * static_cast<float>(self - 50));
  auto* totals = reinterpret_cast<unsigned long long*>(results.row(kAtomicTotals));  // NOLINT(google-runtime-int)
  atomicAdd(totals + self % 4, static_cast<uint64_t>(int64_t{self - 60} * (int64_t{1} << 31)));
  atomicExch(totals + 4, 9);
  const auto pair = [&](int seed) {
    return round_to_bf16_pair(static_cast<float>(self * seed % 7) + 0.001F, static_cast<float>(self * seed % 5));
  };
  const float4 sums = mma_m16n8k16({pair(1), pair(2), pair(3), pair(4)}, {pair(6), pair(8)}, {1, 2, 3, 4});
  for (const float sum : {sums.x, sums.y, sums.z, sums.w})
    result(kTensorCore) = 1000 * result(kTensorCore) + __float2ll_rn(sum);
  if (self >= 40) return;
  result(kAfterExits) = __syncthreads_or(self == 39 ? 1 : 0) != 0 ? __ballot_sync(kAllLanes, true) : 0;
}

}  // namespace

std::vector<int64_t> probe_primitives(Stream& stream) {
  const Tensor<int64_t> results(stream, kPrimitiveCount, kProbeBlocks * kProbeThreads);
  launch(stream, "probe", probe_kernel, {kProbeBlocks, kProbeThreads, kProbeThreads * sizeof(int32_t)},
         results.matrix());
  return results.download();
}

}  // namespace poise
