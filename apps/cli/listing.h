#pragma once

#include <nlohmann/json.hpp>

#include "apps/cli/commands.h"
#include "apps/cli/text.h"
#include "models/training/recommender.h"

namespace poise {

// What `recommend` prints. CSV is written as it comes; a table or JSON is gathered first.
class Listing {
 public:
  // `reasons` is empty unless scores are explained.
  Listing(const Invocation& call, const Log& log, std::vector<std::string> reasons);

  void add(const std::string& user, const std::string& time, const Recommendation& list);
  void finish();

 private:
  enum class Form : uint8_t { kCsv, kTable, kJson };

  void add_csv(const std::string& user, const std::string& time, const Recommendation& list);
  std::span<const float> reasons_of(const Recommendation& list, size_t index) const {
    return list.reasons.subspan(index * reasons_.size(), reasons_.size());
  }

  const Log& log_;
  std::vector<std::string> reasons_;
  Output output_;
  Form form_;
  std::vector<std::vector<std::string>> rows_;
  std::string header_;  // of CSV, until the first row: a bad question must leave no output
  Json json_ = Json::array();
  std::vector<std::pair<std::string, std::string>> csv_places_;  // the cells before and after the score, made once
};

}  // namespace poise
