#include "kernels/layer_attention/layer_attention.h"
#include "kernels/selftest/trial.h"

namespace poise {

void check_layer_attention(Trial& trial) {
  const int hidden = padded(trial.sizes.dim);
  const int tokens = trial.sizes.users;
  Table probes = trial.uniform(kMostLayers, hidden, -2, 2);
  Table states = trial.centred(int64_t{kMostLayers} * tokens, hidden);
  const Table upstream = trial.uniform(tokens, hidden, -1, 1);
  const auto mixed = [&] {
    Table result(tokens, hidden);
    for (int row = 0; row < states.rows; ++row) {
      double logit = 0;
      for (int at = 0; at < hidden; ++at) logit += probes(row / tokens, at) * states(row, at);
      for (int at = 0; at < hidden; ++at) result(row % tokens, at) += states(row, at) / (1 + std::exp(-logit));
    }
    return result;
  };

  const Matrix<float> all_states = trial.upload(states);
  const Matrix<float> all_gradients = trial.output(states.rows, hidden);
  LayerAttentionBackward op{.forward = {.probes = trial.upload(probes), .mixed = trial.output(tokens, hidden)},
                            .mixed_gradients = trial.upload(upstream),
                            .logit_gradients = trial.output(kMostLayers, tokens)};
  for (int64_t layer = 0; layer < kMostLayers; ++layer) {
    op.forward.states[layer] = all_states.slice({layer * tokens, (layer + 1) * tokens});
    op.state_gradients[layer] = all_gradients.slice({layer * tokens, (layer + 1) * tokens});
  }
  trial.stream.run(op.forward);
  trial.stream.run(op);

  const std::vector<float> to_logits = trial.download(op.logit_gradients, false);
  std::vector<float> to_probes(probes.values.size());
  for (int row = 0; row < states.rows; ++row) {
    for (int at = 0; at < hidden; ++at)
      to_probes[row / tokens * hidden + at] += static_cast<float>(to_logits[row] * states(row, at));
  }
  const auto loss = [&] { return upstream.dot(mixed()); };
  trial.expect_close("mixed", trial.download(op.forward.mixed), mixed().values);
  trial.expect_gradient("state gradient", trial.download(all_gradients), states, loss);
  trial.expect_gradient("probe gradient", to_probes, probes, loss);
}

}  // namespace poise
