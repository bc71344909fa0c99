#pragma once

#include "apps/cli/commands.h"
#include "models/training/recommender.h"

namespace poise {

// A model and a log, made ready once for any number of questions.
class Recommending {
 public:
  using Deliver = std::function<void(const std::string& user, const std::string& time, const Recommendation&)>;

  explicit Recommending(const Invocation& call);

  const Log& log() const { return log_; }
  const std::vector<std::string>& reasons() const { return reasons_; }  // empty unless scores are explained

  // Of the flags it reads only whom, when and where.
  void answer(const Invocation& call, const Deliver& deliver);

 private:
  ReadOptions read_options_;
  Log log_;
  std::unique_ptr<Stream> stream_;
  TrainedModel trained_;
  RecommendOptions options_;
  std::unique_ptr<Recommender> recommender_;
  std::vector<std::string> reasons_;
};

}  // namespace poise
