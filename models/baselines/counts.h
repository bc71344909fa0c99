// The models that only count.
#pragma once

#include "models/training/model.h"

namespace poise {

ModelKind frequent_kind();
ModelKind popular_kind();

// A number in [0, 1) for each place that orders places as their training check-ins do.
std::vector<float> popularity_priors(const Census& census);

}  // namespace poise
