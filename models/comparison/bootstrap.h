#pragma once

#include <span>
#include <vector>

#include "models/data/protocol.h"
#include "models/training/metrics.h"

namespace poise {

// One system's reciprocal ranks, summed per user. Users are what is resampled, since one user's queries are alike.
struct UserSums {
  std::vector<double> sums;
  std::vector<int64_t> queries;

  // Adds one run, of several with equal shares.
  void add(std::span<const Query> asked, std::span<const QueryRank> ranks, bool new_only, double share);
};

struct Difference {
  double mean = 0;
  double low = 0;  // of the central 95%
  double high = 0;
  double p_value = 1;  // two-sided
};

// Of MRR, `one` less `other`, on the same queries.
Difference paired_bootstrap(const UserSums& one, const UserSums& other, uint64_t seed);

}  // namespace poise
