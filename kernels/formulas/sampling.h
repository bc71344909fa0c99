#pragma once

#include "runtime/view.h"

namespace poise {

// The place at position `rank` among those not in `visited`, which is sorted. There is no rejection loop, so a user
// who has been nearly everywhere costs no more than any other.
POISE_INLINE int32_t nth_unvisited(const int32_t* visited, int32_t count, int32_t rank) {
  // visited[i] - i places are unvisited below visited[i]; find how many entries have at most `rank`.
  int32_t skipped = 0;
  for (int32_t left = count; left > 0; left /= 2) {
    const int32_t probe = skipped + (left - 1) / 2;
    skipped = visited[probe] - probe <= rank ? skipped + (left + 1) / 2 : skipped;
  }
  return rank + skipped;
}

}  // namespace poise
