#include "kernels/selftest/trial.h"
#include "kernels/update_dense/update_dense.h"

namespace poise {

// Loshchilov and Hutter's AdamW. The first step is clipped, and the second is not.
void check_update_dense(Trial& trial) {
  constexpr double kRate = 0.01;
  constexpr double kDecay = 0.5;
  const int64_t split = padded(trial.sizes.dim);
  const int64_t size = split + padded(3 * trial.sizes.places);
  for (const bool adam : {true, false}) {
    Table weights = trial.uniform(size, 1, -1, 1);
    Table first(size, 1);
    Table second(size, 1);
    const View<float> all = trial.upload_column(weights);
    const View<float> tensors[] = {all.slice({0, split}), all.slice({split, size})};
    UpdateDense op{tensors, {}, trial.upload_column(first).data, trial.upload_column(second).data};
    for (int step = 1; step <= 2; ++step) {
      const Table gradients = trial.uniform(size, 1, -1, 1);
      op.gradients = trial.upload_column(gradients);
      op.step = OptimiserStep::make(adam, kRate, 0, step, kDecay);
      op.clip = step == 1 ? 0.5F : 1e6F;
      trial.stream.run(op);
      const double scale = std::min(1.0, op.clip / std::sqrt(gradients.dot(gradients)));
      const double rate = kRate * std::sqrt(1 - std::pow(0.999, step)) / (1 - std::pow(0.9, step));
      for (int64_t at = 0; at < size; ++at) {
        const double gradient = scale * gradients(at, 0);
        first(at, 0) = 0.9 * first(at, 0) + 0.1 * gradient;
        second(at, 0) = 0.999 * second(at, 0) + 0.001 * gradient * gradient;
        weights(at, 0) -= kRate * kDecay * weights(at, 0) +
                          (adam ? rate * first(at, 0) / (std::sqrt(second(at, 0)) + 1e-8) : kRate * gradient);
      }
      trial.expect("gradients zeroed", std::ranges::count(trial.stream.download(op.gradients), 0) == size);
    }
    trial.expect_close(adam ? "AdamW weights" : "SGD weights", trial.stream.download(all), weights.values);
  }
}

}  // namespace poise
