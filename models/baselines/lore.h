#pragma once

#include "models/training/model.h"

namespace poise {

ModelKind lore_kind();

}  // namespace poise
