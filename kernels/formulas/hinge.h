#pragma once

#include "kernels/formulas/elementary.h"

namespace poise {

// weight * max(0, margin + negative - positive), for two scores of which the positive should be the higher.
struct Hinge {
  float margin = 0;
  float weight = 1;

  // The derivative by the negative score; that by the positive is its opposite. Zero for a pair that does not count.
  POISE_INLINE float slope(float positive, float negative, bool counts) const {
    return pick(counts, pick(margin + negative - positive > 0, weight, 0), 0);
  }

  // A NaN score gives a NaN loss, even with a slope of zero, so divergence is seen.
  POISE_INLINE float loss(float positive, float negative, float slope) const {
    return slope * (margin + negative - positive);
  }
};

}  // namespace poise
