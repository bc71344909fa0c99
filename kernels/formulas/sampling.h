#pragma once

#include "runtime/view.h"

namespace poise {

// Replaces each rank by the place at that position among those not in `visited`, which is sorted. There is no
// rejection loop, so a user who has been nearly everywhere costs no more than any other. The searches advance
// together and without branches, so their latencies overlap.
template <int kCount>
POISE_INLINE void to_unvisited(const int32_t* visited, int32_t count, int32_t (&ranks)[kCount]) {
  // visited[i] - i places are unvisited below visited[i]; find how many entries have at most `rank`.
  int32_t skipped[kCount] = {};
  for (int32_t left = count; left > 0; left >>= 1) {
    for (int at = 0; at < kCount; ++at) {
      const int32_t probe = skipped[at] + ((left - 1) >> 1);
      skipped[at] += ((left + 1) >> 1) & -static_cast<int32_t>(visited[probe] - probe <= ranks[at]);
    }
  }
  for (int at = 0; at < kCount; ++at) ranks[at] += skipped[at];
}

}  // namespace poise
