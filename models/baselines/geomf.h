#pragma once

#include "models/training/model.h"

namespace poise {

ModelKind geomf_kind();

}  // namespace poise
