#pragma once

#include "apps/cli/results.h"
#include "models/comparison/bootstrap.h"

namespace poise {

// The outcome of one model, or of one file of scores.
struct Contender {
  std::string name;
  std::optional<ModelCard> card;
  std::string scores_file;

  std::vector<MetricsByKind> runs;
  UserSums sums;
  TrainSeconds seconds;  // the mean of a run
  std::string error;
};

// The results of `compare --json` as a table. CSV has one number in each cell, and every spread.
std::vector<std::vector<std::string>> comparison_rows(const Json& results, bool for_csv, bool several_runs);

// In the form that the flags ask for. `card` says what the queries were.
std::string comparison_text(const Flags& flags, const ModelCard& card, const DataCounts& data,
                            const std::vector<Contender>& contenders);

}  // namespace poise
