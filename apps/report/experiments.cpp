#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <map>

#include "apps/cli/compare_table.h"
#include "apps/report/sections.h"
#include "models/data/text_file.h"

namespace poise {
namespace {

// For each setting, the best trial at each of its values.
std::string sweep_figures(const Json& tuned) {
  std::string html;
  for (const auto& [key, chosen] : tuned.at("best").at("settings").items()) {
    std::map<Json, double> best;
    for (const Json& trial : tuned.at("trials")) {
      if (!trial.contains("validation")) continue;
      double& mrr = best[trial.at("settings").at(key)];
      mrr = std::max(mrr, trial.at("validation").at("all").at("mrr").get<double>());
    }
    std::vector<std::string> labels;
    Series series{"MRR"};
    for (const auto& [value, mrr] : best) {
      labels.push_back(value.is_string() ? value.get<std::string>() : value.dump());
      series.values.push_back(mrr);
    }
    html += figure(fmt::format("{}: best is {}", key, chosen.dump()), chart(Mark::kLine, labels, key, {series}));
  }
  return grid(html);
}

}  // namespace

std::string experiment_section(const std::string& path) try {
  const Json json = Json::parse(TextFile(path, "").read_all());
  const std::string queries = fmt::format("protocol {}, query time {}", json.at("protocol").get<std::string>(),
                                          json.at("query_time") == true ? "given" : "hidden");
  if (json.contains("trials")) {
    return section("Tuning " + json.at("model").get<std::string>(),
                   "The best validation MRR at each value: " + queries + ".", sweep_figures(json));
  }
  return section("Comparison",
                 "Test metrics: " + queries + ". low and high bound 95% of a paired bootstrap over users.",
                 html_table(comparison_rows(json.at("results"), false, json.at("seeds") > 1)));
} catch (const Json::exception&) {
  throw InputError(path + " is not what `poise tune --json` or `poise compare --json` prints");
}

}  // namespace poise
