// The one order of places, in evaluation and recommendation alike: by score, and equal scores by place index.
#pragma once

#include <cmath>

#include "runtime/view.h"

namespace poise {

// The default is no place, which every place precedes.
struct alignas(8) ScoredPlace {
  float score = -HUGE_VALF;
  int32_t place = -1;

  POISE_INLINE bool precedes(const ScoredPlace& other) const {
    // NOLINTNEXTLINE(readability-implicit-bool-conversion): no short circuit, so that loops vectorise
    return (score > other.score) | ((score == other.score) & (place < other.place));
  }
};

}  // namespace poise
