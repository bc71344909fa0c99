// TEMN's memory read, for a user mean p, a place q, keys K and memory M:
//   w = softmax(K (p * q)),   x = p + M'w - q,   score = -|x|^2.
#pragma once

#include "runtime/view.h"

namespace poise {

POISE_INLINE float memory_residual(float mean, float relation, float place) { return mean + relation - place; }

// The loss's derivative by an element of x, given that by the score.
POISE_INLINE float residual_gradient(float score_gradient, float residual) { return -2 * score_gradient * residual; }

// The derivative by a logit, given that by its weight and the weighted mean of those over the row.
POISE_INLINE float softmax_gradient(float weight, float weight_gradient, float mean_gradient) {
  return weight * (weight_gradient - mean_gradient);
}

// Ranking never forms x:  |x|^2 = |p|^2 - 2 p.q + |q|^2 + sum_m w_m (2 (Mp - Mq)_m + (MM'w)_m).
// This is one term of that sum, for weights e_m that still lack their factor `scale` = 1 / sum e.
POISE_INLINE float expanded_slot_term(float e, float memory_mean, float memory_place, float gram_e, float scale) {
  return e * (2 * (memory_mean - memory_place) + gram_e * scale);
}

POISE_INLINE float expanded_memory_score(float mean_norm, float dot, float place_norm, float slot_terms, float scale) {
  return 2 * dot - mean_norm - place_norm - slot_terms * scale;
}

// A history's mean, or its gradient, from its sum. With `own` left out, a history of one has the mean zero.
struct MeanOf {
  float scale;

  POISE_INLINE MeanOf(int64_t size, bool leave_out) : scale(0) {
    const int64_t terms = leave_out ? size - 1 : size;
    if (terms > 0) scale = 1 / static_cast<float>(terms);
  }
  POISE_INLINE float operator()(float sum, float own = 0) const { return (sum - own) * scale; }
};

}  // namespace poise
