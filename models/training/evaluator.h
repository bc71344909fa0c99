#pragma once

#include "models/data/protocol.h"
#include "models/data/rivals.h"
#include "models/training/metrics.h"
#include "models/training/trained_model.h"
#include "runtime/error.h"

namespace poise {

// A score is not finite. In training that means divergence.
struct NotFinite : Error {
  NotFinite() : Error("the model gave a score that is not finite") {}
};

// Ranks the answers of one log's queries, under the protocol and query flags of a card.
class Evaluator {
 public:
  Evaluator(Stream& stream, const Log& log, const ModelCard& card);

  // The model's census must have the log's places.
  std::vector<QueryRank> rank(const TrainedModel& trained, std::span<const Query> queries) const;
  MetricsByKind measure(const TrainedModel& trained, std::span<const Query> queries) const {
    return summarise(rank(trained, queries), new_only_);
  }

  bool sampled() const { return rivals_.count() > 0; }

 private:
  Stream& stream_;
  const Log& log_;
  bool query_time_;
  bool new_only_;
  std::string timezone_;
  Rivals rivals_;
};

// How many of the queries have an answer that the model's training reached.
int64_t count_overlap(const Census& census, const Log& log, std::span<const Query> queries);

}  // namespace poise
