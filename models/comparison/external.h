#pragma once

#include "models/data/protocol.h"
#include "models/data/rivals.h"
#include "models/training/metrics.h"

namespace poise {

// Queries are numbered from 1: the test part's in their order, and then the validation part's.
inline size_t test_query_number(size_t index) { return index + 1; }
inline size_t validation_query_number(const Split& split, size_t index) { return split.test.size() + index + 1; }

// Ranks the test queries' answers by the scores in a table of query, place and score, under the engine's order: equal
// scores go by place ID. Places that a query does not list follow those that it does.
std::vector<QueryRank> rank_external(const std::string& path, const Split& split, const Rivals& rivals);

}  // namespace poise
