#pragma once

#include "kernels/formulas/elementary.h"
#include "runtime/random.h"

namespace poise {

// One row's mask, the same on all back ends. Philox for each element would cost as much as the layer's product, so it
// seeds a hash of the element's position.
class Dropout {
 public:
  POISE_INLINE Dropout(uint32_t seed, float rate) : seed_(seed), rate_(rate), scale_(1 / (1 - rate)) {}

  POISE_INLINE float factor(int position) const {
    return pick(to_unit(mix_bits(seed_ + position)) >= rate_, scale_, 0);
  }
  POISE_INLINE float scale() const { return scale_; }

 private:
  uint32_t seed_;
  float rate_;
  float scale_;
};

}  // namespace poise
