// The collapsed Gibbs conditional of TLDA, for user u, place v, time slot t and topic k:
//   p(k) ~ (n_uk + alpha) * (n_kv + beta) * slot_factor(n_kt, n_k).
// Every step is one rounded operation or an explicit fma, so all back ends draw the same topics.
#pragma once

#include "kernels/formulas/elementary.h"

namespace poise {

struct TopicPriors {
  float alpha = 0;
  float beta = 0;
  float gamma = 0;
  float place_mass = 0;         // places * beta
  float slot_mass = 0;          // slots * gamma
  bool normalise_slots = true;  // the published sampler lacks the division by (n_k + slot_mass)

  POISE_INLINE float slot_factor(int32_t slot_count, int32_t topic_count) const {
    const auto total = static_cast<float>(topic_count);
    return (static_cast<float>(slot_count) + gamma) / (total + place_mass) /
           (normalise_slots ? total + slot_mass : 1.F);
  }

  POISE_INLINE float place_weight(int32_t place_count, float slot_factor) const {
    return (static_cast<float>(place_count) + beta) * slot_factor;
  }

  POISE_INLINE float accumulate(float running_sum, float user_count, float place_weight) const {
    return fmaf(user_count + alpha, place_weight, running_sum);
  }
};

// One EM step of folding in: a topic's share of a history, from the check-ins that it is expected to explain.
POISE_INLINE float topic_share(float expected, float alpha, int64_t checkins, int topics) {
  return (expected + alpha) / (static_cast<float>(checkins) + static_cast<float>(topics) * alpha);
}

// TEMN's topic head is cross-entropy(target, softmax(relu(z))). This is its derivative by z, for targets that sum to 1.
POISE_INLINE float topic_head_gradient(float z, float probability, float target) {
  return z > 0 ? probability - target : 0.F;
}

// Its value is the sum over topics of this, where `log_normaliser` is ln sum exp relu(z).
POISE_INLINE float topic_head_loss(float z, float log_normaliser, float target) {
  return target * (log_normaliser - greater(z, 0.F));
}

}  // namespace poise
