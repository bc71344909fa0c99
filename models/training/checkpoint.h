#pragma once

#include <nlohmann/json.hpp>

#include <filesystem>

#include "models/training/trained_model.h"

namespace poise {

// A run between two epochs; docs/model-file.md gives the format.
class Checkpoint {
 public:
  struct Run {
    Stream& stream;
    TrainedModel& trained;
    Learner& learner;
    std::vector<std::vector<float>>& best_weights;  // one for each parameter, or none
  };

  // `card` is that of the run before its first epoch.
  Checkpoint(std::filesystem::path path, const ModelCard& card, const Log& log, std::optional<int> epochs);

  // Does nothing if there is no file, and refuses one from other data or settings.
  void restore(const Run& run) const;
  // Unless `forced`, only as often as keeps writing under a twentieth of the time.
  void save(const Run& run, bool forced);

 private:
  std::filesystem::path path_;
  nlohmann::ordered_json identity_;
  Stopwatch since_saved_;
  double seconds_to_wait_ = 0.05;
};

}  // namespace poise
