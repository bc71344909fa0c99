// Cross-entropy of a query's logits is a normaliser less the answer's logit, and a logit's gradient is its probability
// less 1 for the answer. Under a softmax the normaliser is ln sum exp; with each place on its own it is the sum of
// these.
#pragma once

#include "kernels/formulas/elementary.h"

namespace poise {

POISE_INLINE float softplus(float logit) { return greater(logit, 0.F) + fast_log(1 + fast_exp(-fabsf(logit))); }

}  // namespace poise
