#pragma once

#include "apps/report/sections.h"

namespace poise {

// Patterns are topics. A report shows the largest.
struct Patterns {
  int count = 0;
  std::vector<float> place_given_topic;
  std::vector<float> user_mixtures;  // [the log's users, count]; TEMN only
  std::vector<int> shown;

  static std::string name(size_t position) { return "pattern " + std::to_string(position + 1); }
};

// What TEMN's other parts make of each pattern.
std::string memory_section(const Subject& subject, const Log& training, const Patterns& patterns);

}  // namespace poise
