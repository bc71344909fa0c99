#pragma once

#include "models/training/model.h"

namespace poise {

constexpr const char* kDefaultModel = "habit";

std::span<const ModelKind> catalogue();
const ModelKind& find_model(std::string_view name);

}  // namespace poise
