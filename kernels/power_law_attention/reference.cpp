#include "kernels/power_law_attention/power_law_attention.h"
#include "kernels/selftest/temn_reference.h"

namespace poise {
namespace {

constexpr float kTimeDecay = 0.03125F;
constexpr float kDistanceDecay = 0.5F;
constexpr int kLongest = 150;

struct AttentionReference {
  std::vector<Token> tokens;
  Table log_km;  // [tokens, earlier positions]
  Table states;
  Table projections;
  Table probe;

  // Equations 5 to 7.
  Table attended() const {
    std::vector<double> scores(states.rows);
    for (int64_t token = 0; token < states.rows; ++token) {
      for (int at = 0; at < states.columns; ++at) scores[token] += probe(0, at) * std::tanh(projections(token, at));
    }
    Table result(states.rows, states.columns);
    for (int64_t last = 0; last < states.rows; ++last) {
      const int64_t first = last - tokens[last].position;
      std::vector<double> odds;
      for (int64_t token = first; token <= last; ++token) {
        const double hours = double{tokens[last].hours} - tokens[token].hours;
        odds.push_back(std::exp(scores[token] - kTimeDecay * hours -
                                kDistanceDecay * log_km(last, static_cast<int>(token - first))));
      }
      const double total = sum_of(odds);
      for (int64_t token = first; token <= last; ++token) {
        for (int at = 0; at < states.columns; ++at) result(last, at) += odds[token - first] / total * states(token, at);
      }
    }
    return result;
  }
};

}  // namespace

void check_power_law_attention(Trial& trial) {
  const int hidden = padded(trial.sizes.dim);
  const GeoReference geography(trial, 0, true);
  std::vector<Token> tokens;
  for (const std::vector<int32_t>& history : trial.histories(false)) {
    const int length = std::min(static_cast<int>(history.size()), kLongest);
    for (int at = 0; at < length; ++at) {
      const float hours = at == 0 ? 0 : tokens.back().hours + static_cast<float>(trial.random.below(40)) / 8;
      tokens.push_back({geography.locations[history[at]], hours, at, length - 1 - at});
    }
  }
  const int64_t count = std::ssize(tokens);
  AttentionReference model{tokens,
                           {count, kLongest},
                           trial.centred(count, hidden),
                           trial.uniform(count, hidden, -2, 2),
                           trial.centred(1, hidden)};
  for (int64_t last = 0; last < count; ++last) {
    for (int at = 0; at <= tokens[last].position; ++at) {
      model.log_km(last, at) =
          geography.distance(tokens[last].location, tokens[last - tokens[last].position + at].location);
    }
  }
  const Table upstream = trial.uniform(count, hidden, -1, 1);
  const auto per_token = [&] { return trial.upload(std::vector<float>(count, NAN)); };
  const View<float> to_scores = per_token();
  const PowerLawAttentionBackward op{
      {trial.upload(tokens).data, trial.upload(model.states), trial.upload(model.projections),
       trial.upload(model.probe).data, kTimeDecay, kDistanceDecay, geography.scale, per_token().data,
       trial.output(count, kLongest), trial.output(count, hidden)},
      trial.upload(upstream),
      trial.output(count, kLongest),
      trial.output(count, hidden),
      trial.output(count, hidden),
      to_scores.data};
  trial.stream.run(op.forward);
  trial.stream.run(op);

  const std::vector<float> score_gradients = trial.stream.download(to_scores);
  std::vector<float> to_probe(hidden);
  for (int64_t token = 0; token < count; ++token) {
    for (int at = 0; at < hidden; ++at)
      to_probe[at] += static_cast<float>(score_gradients[token] * std::tanh(model.projections(token, at)));
  }
  const auto loss = [&] { return upstream.dot(model.attended()); };
  trial.expect_close("attended", trial.download(op.forward.attended), model.attended().values);
  trial.expect_gradient("state gradient", trial.download(op.state_gradients), model.states, loss);
  trial.expect_gradient("projection gradient", trial.download(op.projection_gradients), model.projections, loss);
  trial.expect_gradient("probe gradient", to_probe, model.probe, loss);
}

}  // namespace poise
