#include "kernels/selftest/stack_reference.h"

namespace poise {
namespace {

constexpr int kLongest = 1000;
constexpr int kWidest = 144;
constexpr int kMostWindows = 19;
constexpr int64_t kBudget = 300'000;  // of tokens * hidden^2, which keeps finite differences quick

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

// Returns the number of tokens. The second window has one token.
int64_t choose_windows(const Trial& trial, int hidden, std::vector<int64_t>& offsets) {
  const int64_t most = kBudget / hidden / hidden;
  const int windows = std::min(trial.sizes.users, kMostWindows);
  offsets.push_back(
      std::min<int64_t>({trial.sizes.history, kLongest, trial.sizes.history < kLongest ? most / 2 : most}));
  for (int window = 1; window < windows && offsets.back() < most; ++window)
    offsets.push_back(offsets.back() + (window - 1) % 5 + 1);
  return offsets.back();
}

}  // namespace

StackReference::StackReference(Trial& trial, Kind kind)
    : layers(kind > Kind::kScan ? 1 : kMostLayers),
      hidden(trial.sizes.history >= kLongest ? kRowAlignment : std::min(padded(trial.sizes.dim), kWidest)),
      tokens(choose_windows(trial, hidden, offsets)),
      upstream(trial.uniform(layers * tokens, hidden, -1, 1)),
      states(layers * tokens, hidden),
      boundaries(layers * tokens, 1),
      timings(trial.uniform(tokens, 3 * hidden, 0, 1)),
      kind_(kind),
      hard_steps_(boundaries),
      offsets_of_steps_(boundaries),
      penalised_(boundaries),
      logits_(boundaries) {}

Stack StackReference::upload(Trial& trial) const {
  Stack stack{.layer_count = layers,
              .offsets = trial.upload(offsets),
              .longest = static_cast<int>(std::max<int64_t>(offsets[1], 5)),
              .zeros = trial.upload(std::vector<float>(hidden)).data,
              .training = true,
              .pressures = trial.upload(std::vector<float>{kPressure, 2 * kPressure, 3 * kPressure}).data};
  const Matrix<float> gradients = trial.upload(upstream);
  for (int layer = 0; layer < layers; ++layer) {
    stack.layers[layer] = {trial.output(tokens, gate_width()),
                           trial.output(tokens, hidden),
                           trial.output(tokens, hidden),
                           trial.output(tokens, 1).data,
                           trial.upload(timings),
                           gradients.slice({layer * tokens, (layer + 1) * tokens}),
                           trial.output(tokens, hidden),
                           trial.upload(std::vector<float>(tokens)).data};
  }
  return stack;
}

void StackReference::replay(Trial& trial, const Stack& stack, const GatesOf& gates, double tolerance) {
  std::vector<float> found_states;
  std::vector<float> found_boundaries;
  for (int layer = 0; layer < layers; ++layer) {
    const RecurrentLayer& found = stack.layers[layer];
    std::ranges::copy(trial.download(found.states), std::back_inserter(found_states));
    if (!bounded()) continue;
    std::ranges::copy(trial.stream.download(View<float>{found.boundaries, tokens}),
                      std::back_inserter(found_boundaries));
    const std::vector<float> all = trial.download(found.gates, false);
    for (int64_t token = 0; token < tokens; ++token) {
      hard_steps_(layer * tokens + token, 0) =
          all[token * found.gates.columns + int64_t{kGateCount} * hidden] > 0 ? 1 : 0;
    }
  }
  frozen_ = false;
  loss(gates);
  frozen_ = true;
  const std::string precision = tolerance > 1e-3 ? ", bf16" : "";
  trial.expect_close("states" + precision, found_states, states.values, tolerance);
  if (!bounded()) return;
  trial.expect_close("boundaries", found_boundaries, boundaries.values, 1e-9, 1);
  for (int64_t row = 0; row < logits_.rows; ++row) {
    trial.report("steps" + precision,
                 (logits_(row, 0) > 0) == (hard_steps_(row, 0) > 0) ? 0 : std::abs(logits_(row, 0)), tolerance);
  }
}

void StackReference::step_baseline(const Vector& gates, int64_t token, bool first, Table& cells) {
  for (int unit = 0; unit < hidden; ++unit) {
    states(token, unit) = logistic(gates[unit]);
    if (kind_ == Kind::kPlain) continue;
    const bool coupled = kind_ == Kind::kTimeLstm;
    const double old = first ? 0 : cells(token - 1, unit);
    const double i = logistic(gates[unit]);
    const double f = logistic(gates[hidden + unit]);
    const double o = logistic(gates[(coupled ? 1 : 2) * hidden + unit] + timings(token, 2 * hidden + unit));
    const double g = std::tanh(gates[(coupled ? 2 : 3) * hidden + unit]);
    const double t1 = timings(token, unit);
    cells(token, unit) = (coupled ? 1 - i : f) * old + i * timings(token, hidden + unit) * g;
    states(token, unit) = o * std::tanh((coupled ? 1 - i * t1 : f) * old + i * t1 * g);
  }
}

// Equations 2 to 4, in the form whose gradients are defined. Returns the penalty.
double StackReference::step(const GatesOf& gates, int layer, int64_t token, bool first, Table& cells) {
  const int64_t row = layer * tokens + token;
  const double z = first || !bounded() ? 0 : boundaries(row - 1, 0);
  const double u = layer == 0 ? 1 : boundaries(row - tokens, 0);
  const double k = (1 - z) * (1 - u);
  const auto state = [&](bool exists, int64_t at, double factor) {
    Vector values(hidden);
    for (int unit = 0; exists && unit < hidden; ++unit) values[unit] = factor * states(at, unit);
    return values;
  };
  const Vector own = state(!first, row - 1, 1);
  const Vector all = gates(layer, token, own, state(layer > 0, row - tokens, u),
                           state(!first && layer + 1 < layers, row + tokens - 1, z));
  if (kind_ > Kind::kLstm) {
    step_baseline(all, token, first, cells);
    return 0;
  }
  for (int unit = 0; unit < hidden; ++unit) {
    const double fresh = logistic(all[unit]) * std::tanh(all[3 * hidden + unit]);
    const double old = first ? 0 : cells(row - 1, unit);
    cells(row, unit) = z * fresh + (1 - z) * u * (logistic(all[hidden + unit]) * old + fresh) + k * old;
    states(row, unit) = k * own[unit] + (1 - k) * logistic(all[2 * hidden + unit]) * std::tanh(cells(row, unit));
  }
  if (!bounded()) return 0;
  const double logit = logits_(row, 0) = all[size_t{kGateCount} * hidden];
  const double may_end = kind_ == Kind::kScan ? u : 1 - k;
  if (!frozen_) {
    offsets_of_steps_(row, 0) = hard_steps_(row, 0) - logistic(logit);
    penalised_(row, 0) = may_end;
  }
  boundaries(row, 0) = may_end * (logistic(logit) + offsets_of_steps_(row, 0));
  return penalised_(row, 0) * kPressure * (layer + 1) * logit;
}

double StackReference::loss(const GatesOf& gates) {
  Table cells(states.rows, hidden);
  double penalty = 0;
  for (size_t window = 0; window + 1 < offsets.size(); ++window) {
    for (int64_t token = offsets[window]; token < offsets[window + 1]; ++token) {
      for (int layer = 0; layer < layers; ++layer)
        penalty += step(gates, layer, token, token == offsets[window], cells);
    }
  }
  return upstream.dot(states) + penalty;
}

}  // namespace poise
