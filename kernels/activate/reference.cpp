#include "kernels/activate/activate.h"
#include "kernels/selftest/trial.h"

namespace poise {

void check_activate(Trial& trial) {
  constexpr float kDropout = 0.25F;
  const int width = padded(trial.sizes.dim);
  const Table inputs = trial.uniform(20'000 / width, width, -1, 1);
  const Table upstream = trial.uniform(inputs.rows, width, -1, 1);
  for (const bool relu : {false, true}) {
    const Matrix<float> values = trial.upload(inputs);
    const Matrix<float> gradients = trial.upload(upstream);
    trial.stream.run(Activate{values, relu, kDropout, {trial.random.word(), Purpose::kDropout}});
    trial.stream.run(ActivateBackward{values, kDropout, gradients});

    // Which elements are dropped is the op's choice, and how many is not.
    const std::vector<float> found = trial.download(values);
    std::vector<double> expected(found.size());
    std::vector<double> expected_gradients(found.size());
    double kept = 0;
    for (size_t at = 0; at < found.size(); ++at) {
      if (found[at] == 0 || (relu && inputs.values[at] < 0)) continue;
      expected[at] = inputs.values[at] / (1 - kDropout);
      expected_gradients[at] = upstream.values[at] / (1 - kDropout);
      kept += 1.0 / static_cast<double>(found.size());
    }
    trial.expect_close("values", found, expected);
    trial.expect_close("gradients", trial.download(gradients), expected_gradients);
    trial.report("share kept", std::abs(kept - (1 - kDropout) * (relu ? 0.5 : 1)), 0.02);
  }
}

}  // namespace poise
