#pragma once

#include "models/training/model.h"

namespace poise {

ModelKind habit_kind();

}  // namespace poise
