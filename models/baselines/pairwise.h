#pragma once

#include "models/training/model.h"

namespace poise {

// mf, bpr, cml, lrml, prme and prme-g.
std::vector<ModelKind> pairwise_kinds();

}  // namespace poise
