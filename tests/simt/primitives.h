#pragma once

#include <vector>

#include "runtime/stream.h"

namespace poise {

// One kernel that uses every primitive that the executor imitates. The GPU check compares the hardware's answers with
// the executor's.
enum Primitive : uint8_t {
  kShuffle,
  kBallot,
  kTeamSum,
  kFloatSum,
  kBlockOr,
  kThroughBlock,
  kThroughWarp,
  kBitCounts,
  kToFixedPoint,
  kAtomicTotals,
  kTensorCore,
  kAfterExits,
  kPrimitiveCount
};
constexpr int kProbeBlocks = 2;
constexpr int kProbeThreads = 96;

// [kPrimitiveCount, kProbeBlocks * kProbeThreads]
std::vector<int64_t> probe_primitives(Stream& stream);

}  // namespace poise
