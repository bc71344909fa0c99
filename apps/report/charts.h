#pragma once

#include <string>
#include <vector>

#include "models/data/log.h"

namespace poise {

struct Series {
  std::string name;
  std::vector<double> values;  // beside the labels; NaN for none
};

enum class Mark : uint8_t { kLine, kBar };

// Each is SVG that fills the width that it is given.
std::string chart(Mark mark, const std::vector<std::string>& labels, std::string_view label_title,
                  const std::vector<Series>& series);
std::string heat_map(const std::vector<Series>& rows, std::string_view column_title);

struct MapDot {
  Location location;
  double weight = 0;
};
// The dots on a faint backdrop, about their middle.
std::string dot_map(const std::vector<MapDot>& dots, const std::vector<Location>& backdrop);

std::vector<std::string> counted(int first, int count);

}  // namespace poise
