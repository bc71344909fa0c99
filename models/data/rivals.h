#pragma once

#include "models/data/visits.h"

namespace poise {

// For the sampled protocols: each user's rivals, distinct places that the user never visits. They depend on the log's
// check-ins and the seed alone, so places that only a model knows are never drawn.
class Rivals {
 public:
  Rivals(const Log& log, int count, uint64_t seed, int threads);

  // Fewer than `count` only if that is all there are.
  std::span<const int32_t> of(int32_t user) const {
    return std::span(places_).subspan(size_t{1} * user * count_, sizes_[user]);
  }
  int count() const { return count_; }

 private:
  int count_;
  std::vector<int32_t> places_;
  std::vector<int32_t> sizes_;
};

}  // namespace poise
