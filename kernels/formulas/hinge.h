#pragma once

#include "runtime/view.h"

namespace poise {

// weight * max(0, margin + negative - positive), for two scores of which the positive should be the higher.
struct Hinge {
  float margin = 0;
  float weight = 1;

  struct Result {
    float loss = 0;
    float slope = 0;  // the derivative by the negative score; that by the positive is its opposite
  };

  // `counts` is false for a pair that is to be ignored. A NaN score gives a NaN loss, so divergence is seen.
  POISE_INLINE Result operator()(float positive, float negative, bool counts) const {
    const float violation = margin + negative - positive;
    const float slope = counts && violation > 0 ? weight : 0.F;
    return {slope * violation, slope};
  }
};

}  // namespace poise
