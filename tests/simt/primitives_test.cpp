#include "tests/simt/primitives.h"

#include <doctest/doctest.h>

namespace poise {

TEST_CASE("the executor's primitives give what CUDA documents" * doctest::test_suite("simt")) {
  Stream stream(select_device("cuda"), 1);
  const std::vector<int64_t> results = probe_primitives(stream);
  const auto at = [&](Primitive primitive, int thread) {
    return results[primitive * kProbeBlocks * kProbeThreads + thread];
  };
  CHECK(at(kShuffle, 34) == 39 * 39);
  CHECK(at(kBallot, 0) == 0x49249249);
  CHECK(at(kTeamSum, 9) == 92);
  CHECK(at(kBlockOr, 0) == 1);
  CHECK(at(kBlockOr, kProbeThreads) == 0);
  CHECK(at(kThroughBlock, 0) == 285);
  CHECK(at(kThroughWarp, 33) == 160);
  CHECK(at(kBitCounts, 1) == 12209);
  CHECK(at(kToFixedPoint, 1) == INT64_MAX);
  CHECK(at(kToFixedPoint, 60) == 2);  // a tie goes to the even number
  CHECK(at(kAtomicTotals, 0) == -672 * (int64_t{1} << 31));
  CHECK(at(kAfterExits, 35) == 0xFF);
}

}  // namespace poise
