#include <fmt/core.h>

#include "apps/cli/results.h"
#include "apps/report/sections.h"
#include "models/catalogue.h"

namespace poise {
namespace {

constexpr int kDepth = 10;
constexpr size_t kMostQueries = 4000;

std::vector<double> curve_of(const std::vector<QueryRank>& ranks, bool revisits, bool discounted) {
  std::vector<double> values(kDepth);
  const auto count = static_cast<double>(std::ranges::count(ranks, revisits, &QueryRank::revisit));
  for (const QueryRank& one : ranks) {
    const int rank = revisits ? one.among_all : one.among_new;
    for (int depth = rank; one.revisit == revisits && depth <= kDepth; ++depth)
      values[depth - 1] += (discounted ? 1 / std::log2(1 + rank) : 1) / count;
  }
  return values;
}

}  // namespace

std::string curves_section(const ModelCard& card) {
  if (card.curve.size() < 2) return "";
  Series loss{"loss"};
  Series mrr{"MRR"};
  std::vector<Series> rates(card.curve[0].boundary_rates.size());
  for (const EpochRecord& record : card.curve) {
    loss.values.push_back(record.loss);
    mrr.values.push_back(record.validation_mrr.value_or(NAN));
    for (size_t layer = 0; layer < rates.size(); ++layer) {
      rates[layer].name = fmt::format("layer {}", layer + 1);
      rates[layer].values.push_back(record.boundary_rates.at(layer));
    }
  }
  const auto by_epoch = [&](const char* title, const std::vector<Series>& series) {
    return series.empty()
               ? ""
               : figure(title, chart(Mark::kLine, counted(1, static_cast<int>(card.curve.size())), "epoch", series));
  };
  return section("Learning", fmt::format("Epoch {} was kept.", card.best_epoch),
                 grid(by_epoch("Training loss", {loss}) + by_epoch("Validation MRR", {mrr}) +
                      by_epoch("Share of steps that end a segment", rates)));
}

std::string accuracy_section(const Subject& subject) {
  const auto& [stream, trained, split, named] = subject;
  if (split.test.empty()) return section("Accuracy", "These check-ins have no test queries.", "");
  if (count_overlap(trained.census, split.log, split.test) > 0) {
    return section("Accuracy", "It is left out, because the model was trained on the test queries of these check-ins.",
                   "");
  }
  const Evaluator evaluator(stream, split.log, trained.card);
  std::vector<Query> queries(evaluator.sampled() ? split.test.size() : std::min(split.test.size(), kMostQueries));
  for (size_t index = 0; index < queries.size(); ++index)
    queries[index] = split.test[index * split.test.size() / queries.size()];
  TrainedModel baseline{.census = trained.census};
  baseline.model = find_model("frequent").make(stream, baseline.census, {});
  const std::vector<QueryRank> ranks = evaluator.rank(trained, queries);
  const std::vector<QueryRank> frequent = evaluator.rank(baseline, queries);
  std::string html;
  for (const bool revisits : {true, false}) {
    const int64_t count = std::ranges::count(ranks, revisits, &QueryRank::revisit);
    for (const bool discounted : {false, true}) {
      if (count == 0) continue;
      html += figure(
          fmt::format("{}@N on {} {}", discounted ? "NDCG" : "Hit", count, revisits ? "revisits" : "first visits"),
          chart(Mark::kLine, counted(1, kDepth), "N",
                {{trained.card.model, curve_of(ranks, revisits, discounted)},
                 {"frequent", curve_of(frequent, revisits, discounted)}}));
    }
  }
  return section("Accuracy",
                 fmt::format("On {} of the {} test queries: {}.", queries.size(), split.test.size(),
                             metrics_heading(trained.card)),
                 grid(html));
}

}  // namespace poise
