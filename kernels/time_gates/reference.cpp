#include "kernels/selftest/token_reference.h"
#include "kernels/time_gates/time_gates.h"

namespace poise {

void check_time_gates(Trial& trial) {
  const std::vector<Token> tokens = random_tokens(trial);
  const int hidden = padded(trial.sizes.dim);
  const auto logistic = [](double x) { return 1 / (1 + std::exp(-x)); };
  for (const int intervals : {1, 2}) {
    Table drives = trial.uniform(std::ssize(tokens), intervals * 2 * hidden, -2, 2);
    Table weights = trial.uniform(intervals, 3 * hidden, -1, 1);
    const Table upstream = trial.uniform(drives.rows, 3 * hidden, -1, 1);
    const auto timings = [&] {
      Table result(drives.rows, 3 * hidden);
      for (int64_t token = 0; token < drives.rows; ++token) {
        const auto apart = reference_interval(tokens[token - (tokens[token].position > 0 ? 1 : 0)], tokens[token]);
        for (int unit = 0; unit < hidden; ++unit) {
          result(token, unit) = result(token, hidden + unit) = 1;
          for (int index = 0; index < intervals; ++index) {
            result(token, unit) *= logistic(drives(token, 2 * index * hidden + unit) +
                                            logistic(-std::abs(weights(index, unit)) * apart[index]));
            result(token, hidden + unit) *= logistic(drives(token, (2 * index + 1) * hidden + unit) +
                                                     logistic(weights(index, hidden + unit) * apart[index]));
            result(token, 2 * hidden + unit) += weights(index, 2 * hidden + unit) * apart[index];
          }
        }
      }
      return result;
    };
    TimeGatesBackward op{
        {trial.upload(tokens).data, trial.upload(drives), trial.upload(weights), trial.output(drives.rows, 3 * hidden)},
        trial.output(drives.rows, intervals * 3 * hidden)};
    trial.stream.run(op.forward);
    trial.expect_close("timings", trial.download(op.forward.timings), timings().values);
    op.forward.timings = trial.upload(upstream);
    trial.stream.run(op);
    std::vector<float> sums(weights.values.size());
    size_t at = 0;
    for (const float term : trial.download(op.weight_terms)) sums[at++ % sums.size()] += term;
    const auto loss = [&] { return upstream.dot(timings()); };
    trial.expect_gradient("drive gradient", trial.download(op.forward.drives), drives, loss);
    trial.expect_gradient("weight gradient", sums, weights, loss);
  }
}

}  // namespace poise
