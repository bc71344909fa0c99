#include "models/training/metrics.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace poise {
namespace {

void add(Metrics& sums, int32_t rank) {
  const auto hit = [&](int cutoff) { return rank <= cutoff ? 1.0 : 0.0; };
  const double gain = rank <= 10 ? 1 / std::log2(rank + 1) : 0;
  const decltype(sums.values) terms{hit(1), hit(5), hit(10), hit(20), hit(5) * gain, gain, 1.0 / rank};
  std::ranges::transform(sums.values, terms, sums.values.begin(), std::plus{});
  ++sums.queries;
}

}  // namespace

double Metrics::operator[](std::string_view name) const {
  return values.at(std::ranges::find(kNames, name) - kNames.begin());
}

MetricsByKind summarise(std::span<const QueryRank> ranks, bool new_only) {
  MetricsByKind result;
  for (const QueryRank& rank : ranks) {
    add(result.all, new_only ? rank.among_new : rank.among_all);
    add(rank.revisit ? result.revisit : result.first_visit, rank.revisit ? rank.among_all : rank.among_new);
  }
  for (Metrics* metrics : {&result.all, &result.revisit, &result.first_visit}) {
    for (double& value : metrics->values) value /= static_cast<double>(std::max<int64_t>(metrics->queries, 1));
  }
  return result;
}

}  // namespace poise
