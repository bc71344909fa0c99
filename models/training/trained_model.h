#pragma once

#include "models/training/model.h"

namespace poise {

struct EpochRecord {
  double loss = 0;
  std::optional<double> validation_mrr;
  std::vector<double> boundary_rates;
};

// How a model was made.
struct ModelCard {
  std::string model;
  Recipe recipe = Recipe::kDefault;
  Settings settings;
  std::string protocol = "time";
  bool query_time = true;
  bool new_only = false;
  bool final = false;  // trained on all three parts
  uint64_t seed = 0;
  uint64_t split_seed = 0;
  std::string timezone;
  std::string stamps;
  std::vector<EpochRecord> curve;
  int best_epoch = 0;  // the one that was kept
};

struct TrainedModel {
  ModelCard card;
  Census census;
  std::unique_ptr<Model> model;
};

}  // namespace poise
