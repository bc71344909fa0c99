#pragma once

#include "apps/report/charts.h"
#include "apps/report/html.h"
#include "models/data/protocol.h"
#include "models/training/trained_model.h"
#include "runtime/named.h"

namespace poise {

// What a report is about.
struct Subject {
  Stream& stream;
  const TrainedModel& trained;
  const Split& split;          // its log has the model's places
  std::vector<int32_t> named;  // the only users whose own check-ins may be shown

  const Tensor<float>& weights(std::string_view name) const {
    return find_named(trained.model->parameters(), name, "parameter").values;
  }
  // About `most` users, evenly spread.
  std::vector<int32_t> some_users(int most) const {
    std::vector<int32_t> users;
    for (int32_t user = 0; user < split.log.user_count(); user += ceil_div(split.log.user_count(), most))
      users.push_back(user);
    return users;
  }
};

// Each is HTML, and is empty for a model that it does not concern.
std::string curves_section(const ModelCard& card);
std::string accuracy_section(const Subject& subject);
std::string patterns_section(const Subject& subject);
std::string segments_section(const Subject& subject);
std::string reasons_section(const Subject& subject);
// From what `tune --json` or `compare --json` printed.
std::string experiment_section(const std::string& path);

}  // namespace poise
