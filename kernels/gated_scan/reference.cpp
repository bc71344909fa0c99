#include "kernels/gated_scan/gated_scan.h"
#include "kernels/selftest/stack_reference.h"

namespace poise {

void check_gated_scan(Trial& trial) {
  StackReference model(trial, StackReference::Kind::kScan);
  const int width = model.gate_width();
  Table all_gates = trial.uniform(model.layers * model.tokens, width, -2, 2);
  const auto gates = [&](int layer, int64_t token, const auto&... /*states*/) {
    const double* row = &all_gates(layer * model.tokens + token, 0);
    return std::vector<double>(row, row + width);
  };
  Stack stack = model.upload(trial);
  const Matrix<float> staged = trial.upload(all_gates);
  for (int layer = 0; layer < model.layers; ++layer) {
    stack.layers[layer].gates = staged.slice({layer * model.tokens, (layer + 1) * model.tokens});
    trial.stream.run(GatedScan{stack, layer});
  }
  model.replay(trial, stack, gates, 2e-5);
  for (int layer = model.layers - 1; layer >= 0; --layer) trial.stream.run(GatedScanBackward{stack, layer});
  trial.expect_gradient("gate gradient", trial.download(staged), all_gates, [&] { return model.loss(gates); });
}

}  // namespace poise
