#pragma once

#include "models/asppa/pass.h"
#include "models/training/model.h"

namespace poise {

constexpr int kWindow = 64;

struct EpochPlan {
  explicit EpochPlan(const Settings& settings)
      : batch(settings.integer("batch")),
        hidden_time_share(settings.has("hide_time") ? settings.number("hide_time") : 0),
        hidden_user_share(settings.number("hide_user")) {}

  int64_t batch;  // queries a step
  float hidden_time_share;
  float hidden_user_share;
};

TrainingOptions training_options(const Settings& settings, uint64_t seed);

// Cuts each history into windows at a random phase, and deals them into batches. Every check-in is one query.
Windows plan_epoch(const Log& training, const std::vector<Point>& points, const EpochPlan& plan, Random random);

// Xavier's uniform start.
void initialise_network(const Network& network, uint64_t seed);

std::unique_ptr<Learner> make_asppa_learner(const Network& network, const std::vector<Point>& points,
                                            const Settings& settings, const Log& training, uint64_t seed);

}  // namespace poise
