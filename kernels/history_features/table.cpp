// The features that habit reads. Saved models depend on every number here.
#include <cmath>

#include "kernels/history_features/history_features.h"

namespace poise {
namespace {

struct Feature {
  Reason reason;
  float scale;
  std::vector<std::pair<Cost, float>> rates;
};

constexpr float kOnly = 30;  // a rate at which a cost of 1 leaves nothing

// Weights of the form exp(-cost^2 / 2 width^2).
constexpr float gaussian(float width) { return 0.5F / (width * width); }

std::vector<Feature> all_features() {
  using enum Reason;
  return {{kVisits, 1, {}},
          {kVisits, 3, {{kStepsAgo, 0.03F}}},
          {kVisits, 10, {{kDaysAgo, 1}}},
          {kVisits, 3, {{kDaysAgo, 1.F / 7}}},
          {kVisits, 3, {{kDaysAgo, 1.F / 40}}},
          {kVisits, 3, {{kOtherDay, kOnly}}},
          {kTimeOfDay, 5, {{kHoursApartSquared, gaussian(0.7F)}}},
          {kTimeOfDay, 3, {{kHoursApartSquared, gaussian(2)}}},
          {kTimeOfDay, 10, {{kHoursApartSquared, gaussian(1)}, {kDaysAgo, 1.F / 20}}},
          {kTimeOfDay, 10, {{kHoursApartSquared, gaussian(1.5F)}, {kOtherWeekday, kOnly}}},
          {kTimeOfDay, 5, {{kHoursApartSquared, gaussian(1.5F)}, {kOtherKindOfDay, kOnly}}},
          {kTimeOfDay, 10, {{kHoursApartSquared, gaussian(0.25F)}, {kOtherKindOfDay, kOnly}, {kDaysAgo, 1.F / 60}}},
          {kTimeOfDay, 3, {{kOtherWeekday, kOnly}}},
          {kTimeOfDay, 3, {{kOtherKindOfDay, kOnly}, {kStepsAgo, 0.01F}}},
          {kTimeOfDay, 5, {{kGapsApartSquared, gaussian(1)}}},
          {kSuccessor, 3, {{kNotAfterLast, kOnly}}},
          {kSuccessor, 10, {{kNotAfterLast, kOnly}, {kStepsAgo, 0.03F}}},
          {kSuccessor, 10, {{kNotAfterLast, kOnly}, {kGapsApartSquared, gaussian(1)}}},
          {kSuccessor, 10, {{kNotAfterLast, kOnly}, {kHoursApartSquared, gaussian(2)}}},
          {kSuccessor, 5, {{kNotAfterLast, kOnly}, {kNotAfterSecondLast, kOnly}}},
          {kSuccessor, 5, {{kKmFromPredecessor, 1}}},
          {kSuccessor,
           10,
           {{kKmFromPredecessor, 0.5F}, {kGapsApartSquared, gaussian(1)}, {kHoursApartSquared, gaussian(3)}}},
          {kSuccessor, 3, {{kNotAfterLastCategory, kOnly}}},
          {kSuccessor, 3, {{kNotBeforeLast, kOnly}}},
          // In the order of Direct.
          {kNone, 1, {}},
          {kNone, 1, {}},
          {kNone, 1, {}},
          {kNone, 1, {}},
          {kNone, 10, {}},
          {kDistance, 10, {}},
          {kDistance, 10, {}},
          {kDistance, 10, {}}};
}

}  // namespace

std::vector<float> FeatureTable::values() {
  std::vector<float> table(size_t{kRows} * kFeatures);
  int column = 0;
  for (const Feature& feature : all_features()) {
    for (const auto& [cost, rate] : feature.rates) table[cost * kFeatures + column] = rate;
    table[kScaleRow * kFeatures + column] = feature.scale;
    if (feature.reason == Reason::kDistance)
      table[kCentreRow * kFeatures + column] = std::log1p(feature.scale * kNeutralKm) / 2;
    ++column;
  }
  return table;
}

Reason FeatureTable::reason_for(int feature) { return all_features()[feature].reason; }

}  // namespace poise
