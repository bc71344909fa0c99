#pragma once

#include <functional>

#include "kernels/formulas/order.h"
#include "models/training/trained_model.h"

namespace poise {

struct Question {
  int32_t user = -1;            // in the log, or -1 for one who has no check-ins there
  std::optional<Instant> time;  // history is what lies strictly before it
};

struct RecommendOptions {
  int top = 10;
  bool new_only = false;
  int min_visitors = 3;  // for places that the user has not visited: logs hold people's homes
  std::string timezone;
};

struct Recommendation {
  size_t question = 0;
  int offset = 0;                       // of the question's local time, in minutes
  std::span<const ScoredPlace> places;  // best first; may be fewer than `top`
};

// Answers the questions in order. The model's census must have the log's places.
void recommend(Stream& stream, const TrainedModel& trained, const Log& log, std::span<const Question> questions,
               const RecommendOptions& options, const std::function<void(const Recommendation&)>& deliver);

}  // namespace poise
