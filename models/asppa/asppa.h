// ASPPA, the adaptive sequence partitioner with power-law attention, and the models that leave parts of it out.
// docs/models.md gives the equations.
#pragma once

#include "models/asppa/architecture.h"
#include "models/asppa/windows.h"
#include "models/training/model.h"

namespace poise {

std::vector<ModelKind> asppa_kinds();
Architecture architecture_of(std::string_view model, const Settings& settings);

// One query per context, in order. Neighbours whose windows start alike share the longest of them.
Windows scoring_windows(const Log& log, const std::vector<Point>& points, std::span<const Context> contexts);

}  // namespace poise
