#pragma once

#include "models/temn/weights.h"
#include "models/training/model.h"

namespace poise {

// Fits the topic model, and sets the weights to their random start.
std::unique_ptr<Learner> make_temn_learner(Stream& stream, TemnWeights& weights, const Settings& settings,
                                           const Log& training, uint64_t seed);

}  // namespace poise
