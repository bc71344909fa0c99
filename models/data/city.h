// Synthetic cities, for demonstrations, tests and benchmarks.
#pragma once

#include "models/data/log.h"

namespace poise {

struct CitySize {
  int64_t checkins = 100'000;
  int32_t users = 1'000;
  int32_t places = 2'000;
};

// A log with exactly these counts, which depends on the seed alone.
Log make_city(CitySize size, uint64_t seed, int threads);

}  // namespace poise
