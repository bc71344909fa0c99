// Training examples for pairwise models: groups of distinct places, each of which is a positive in turn.
#pragma once

#include "models/data/visits.h"
#include "runtime/random.h"

namespace poise {

struct Groups {
  PackedLists places;
  std::vector<int32_t> users;  // beside places.values
};

// One group per user, or per run, in random order. A group of one is left out: nothing could predict its place.
Groups make_groups(const Log& training, bool by_run, Random random);

// Cuts the groups into batches of about `size` positives, at a random phase and in random order. A batch is a span of
// groups, so the groups are uploaded once and never moved.
std::vector<Span> plan_batches(const std::vector<int64_t>& offsets, int64_t size, Random random);

}  // namespace poise
