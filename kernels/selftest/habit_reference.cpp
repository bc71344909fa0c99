#include "kernels/selftest/habit_reference.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace poise {
namespace {

std::vector<double> times(const std::vector<double>& input, const Table& weights) {
  std::vector<double> output(weights.columns);
  for (int64_t row = 0; row < weights.rows; ++row) {
    for (int at = 0; at < weights.columns; ++at) output[at] += input[row] * weights(row, at);
  }
  return output;
}

std::vector<double> joined(std::vector<double> first, const std::vector<double>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

HabitCase::HabitCase(Trial& trial)
    : slots(trial.histories(true)),
      features_(trial.uniform(int64_t{trial.sizes.users} * HistoryFeatures::kRowsPerQuery, kFeatures, -0.3, 1)) {
  constexpr int kCategories = 5;
  constexpr int kCueRows = 9;
  const CaseSizes& sizes = trial.sizes;
  const int dim = padded(sizes.dim);
  const int hidden = padded(sizes.slots);
  for (const int rows : {sizes.places, kCategories}) tables.push_back(trial.centred(rows, dim));
  for (const int rows : {sizes.users, kCueRows}) tables.push_back(trial.centred(rows, hidden));
  for (const auto& [rows, columns] : {std::pair{kFeatures + 2 * dim + 1, hidden},
                                      {hidden + 1, Heads::kTaste + dim},
                                      {kFeatures + dim, kUnits},
                                      {kUnits, kUnits}}) {
    tables.push_back(trial.uniform(rows, columns, -0.2, 0.2));
  }
  const auto unit = [&] { return static_cast<float>(trial.random.uniform()); };
  for (int place = 0; place < sizes.places; ++place) {
    facts_.push_back(
        {point_in_town(trial.random), place % 4 == 3 ? 0 : unit(), {unit(), unit()}, trial.random.below(kCategories)});
  }
  for (std::vector<int32_t>& places : slots) {
    places.resize(std::min<size_t>({places.size(), kMostSlots, facts_.size() - 1}));
    Recall& recall = recalls_.emplace_back(Recall{.slots = static_cast<int32_t>(places.size())});
    std::ranges::copy(places, recall.places);
    for (Point& anchor : recall.anchors) anchor = point_in_town(trial.random);
    Cues& cues = cues_.emplace_back(Cues{trial.random.below(sizes.users + 1) - 1});
    for (int32_t& row : cues.rows) row = trial.random.below(kCueRows + 1) - 1;
  }
  network = {.facts = trial.upload(facts_).data,
             .cues = trial.upload(cues_),
             .recalls = trial.upload(recalls_).data,
             .features = trial.upload(features_)};
  for (int table = 0; table < kHabitTables; ++table) network.tables[table] = trial.upload(tables[table]);
}

HabitCase::Vector HabitCase::vector_of(int32_t place) const {
  Vector vector(network.dim());
  for (int at = 0; at < network.dim(); ++at)
    vector[at] =
        tables[kCategoryVectors](facts_[place].category, at) + facts_[place].trust * tables[kPlaceVectors](place, at);
  return vector;
}

HabitCase::Vector HabitCase::features_of(int query, int row) const {
  const auto first = features_.values.begin() + (int64_t{query} * HistoryFeatures::kRowsPerQuery + row) * kFeatures;
  return {first, first + kFeatures};
}

HabitCase::Vector HabitCase::heads_for(int query, const std::vector<Vector>& dropped,
                                       const HabitNetwork::Masks& masks) const {
  Vector mean(network.dim());
  for (const Vector& vector : dropped) {
    for (size_t at = 0; at < mean.size(); ++at) mean[at] += vector[at] / static_cast<double>(dropped.size());
  }
  Vector context = times(joined(joined(features_of(query, 0), mean), joined(dropped.empty() ? mean : dropped[0], {1})),
                         tables[kContext]);
  for (int at = 0; at < network.hidden(); ++at) {
    for (const int32_t row : cues_[query].rows) context[at] += row < 0 ? 0 : tables[kCueShifts](row, at);
    if (cues_[query].user >= 0) context[at] += masks.user.factor(at) * tables[kUserShifts](cues_[query].user, at);
    context[at] = masks.context.factor(at) * std::max(context[at], 0.0);
  }
  return times(joined(context, {1}), tables[kHeads]);
}

std::vector<double> HabitCase::scores(int query, const std::vector<int32_t>& others, size_t known,
                                      const HabitNetwork::Masks& masks) const {
  std::vector<Vector> dropped;
  int position = 0;
  for (const int32_t place : slots[query]) {
    for (double& value : dropped.emplace_back(vector_of(place))) value *= masks.vectors.factor(position++);
  }
  const Vector heads = heads_for(query, dropped, masks);
  const auto slope = [&](int term) { return std::log1p(std::exp(heads[Heads::kSlopes + term])); };
  const auto layer = [&](const Vector& input, HabitTable weights, int shift) {
    Vector output = times(input, tables[weights]);
    for (int at = 0; at < kUnits; ++at) output[at] = std::max(output[at] + heads[shift + at], 0.0);
    return output;
  };
  std::vector<int32_t> places = slots[query];
  places.insert(places.end(), others.begin(), others.end());
  Vector result;
  for (const int32_t place : places) {
    const size_t index = result.size();
    const Vector vector = vector_of(place);
    double score = std::inner_product(vector.begin(), vector.end(), &heads[Heads::kTaste],
                                      slope(0) * facts_[place].popularity[index < known ? 1 : 0]);
    for (int anchor = 0; anchor < kAnchors; ++anchor) {
      score -= slope(1 + anchor) *
               std::log(std::hypot(0.1, chord_km(recalls_[query].anchors[anchor], facts_[place].point, 3)) /
                        std::hypot(0.1, 3));
    }
    if (index < dropped.size()) {
      const Vector first = layer(joined(features_of(query, 1 + static_cast<int>(index)), dropped[index]), kFirstUnits,
                                 Heads::kFirstShift);
      const Vector second = layer(first, kSecondUnits, Heads::kSecondShift);
      score =
          3 * std::inner_product(second.begin(), second.end(), &heads[Heads::kReadout], heads[Heads::kMemoryOffset]) +
          0.3 * score;
    }
    result.push_back(score);
  }
  return result;
}

}  // namespace poise
