// TEMN's two scores in float64, as the paper writes them. They judge both the training ops and the scoring op.
#pragma once

#include "kernels/formulas/hinge.h"
#include "kernels/selftest/trial.h"

namespace poise {

struct MemoryReference {
  Table means;
  Table places;
  Table keys;
  Table memory;

  MemoryReference(Trial& trial, int64_t mean_rows);

  // Equations 2 to 6. The relation vector is read with `key_place`.
  double score(int64_t row, int32_t place, int32_t key_place) const;
};

struct GeoReference {
  std::vector<Point> locations;  // most in one city, some anywhere on Earth, some unknown
  std::vector<Point> centres;
  Table user_slopes;
  Table place_slopes;
  Table shared_slope;
  DistanceScale scale;

  GeoReference(Trial& trial, int64_t centre_count, bool logarithmic);

  Geography upload(Trial& trial) const;

  double distance(Point from, Point to) const;
  // Equations 15 and 16. A user of -1 has no slope.
  double score(int64_t row, int32_t user, int32_t place) const;
};

using PairScore = std::function<double(int64_t row, int column)>;  // follows HostPairs

// Equations 7 and 18: each positive's hinge, summed over its negatives.
std::vector<double> reference_hinges(const HostPairs& pairs, Hinge hinge, const PairScore& score);

// A hinge whose kink is as far from every pair as a few tries can put it: at the kink there is no gradient to check.
Hinge hinge_clear_of(const HostPairs& pairs, const PairScore& score);

double sum_of(const std::vector<double>& values);

}  // namespace poise
