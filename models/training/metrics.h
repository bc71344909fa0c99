#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace poise {

struct QueryRank {
  int32_t among_all = 0;
  int32_t among_new = 0;  // among the places that are not in the history
  bool revisit = false;
};

struct Metrics {
  static constexpr std::array<std::string_view, 7> kNames{"hit@1",  "hit@5",   "hit@10", "hit@20",
                                                          "ndcg@5", "ndcg@10", "mrr"};

  int64_t queries = 0;
  std::array<double, kNames.size()> values{};  // all zero without queries

  double operator[](std::string_view name) const;
};

struct MetricsByKind {
  Metrics all;
  Metrics revisit;
  Metrics first_visit;
};

// With `new_only` known places are never offered, so `all` is ranked as `first_visit` is.
MetricsByKind summarise(std::span<const QueryRank> ranks, bool new_only);

}  // namespace poise
