#include "kernels/selftest/token_reference.h"
#include "kernels/window_mix/window_mix.h"

namespace poise {

void check_window_mix(Trial& trial) {
  constexpr float kHours = 9.1F;
  const std::vector<Token> tokens = random_tokens(trial);
  const int width = padded(trial.sizes.dim);
  Table spread = trial.uniform(std::ssize(tokens), 3 * width, -1, 1);
  const Table upstream = trial.uniform(spread.rows, spread.columns, -1, 1);
  const auto shares = [](double value, double most) {
    const double at = 2 * std::min(value / std::log1p(most), 1.0);
    return at < 1 ? std::array{1 - at, at, 0.0} : std::array{0.0, 2 - at, at - 1};
  };
  const auto mixed = [&] {
    Table result(spread.rows, spread.columns);
    for (int64_t token = 0; token < spread.rows; ++token) {
      for (int64_t source = token - std::min(tokens[token].position, 7); source <= token; ++source) {
        if (tokens[token].hours - tokens[source].hours > kHours) continue;
        const auto apart = reference_interval(tokens[source], tokens[token]);
        const auto by_age = shares(apart[0], kHours);
        const auto by_distance = shares(apart[1], 20);
        for (int at = 0; at < result.columns; ++at) {
          for (int age = 0; age < 3; ++age)
            result(token, at) += by_distance[at / width] * by_age[age] * spread(source, age * width + at % width);
        }
      }
    }
    return result;
  };
  const Matrix<float> found = trial.output(spread.rows, spread.columns);
  trial.stream.run(WindowMix{trial.upload(tokens).data, kHours, false, trial.upload(spread), found});
  trial.expect_close("mixed", trial.download(found), mixed().values);
  trial.stream.run(WindowMix{trial.upload(tokens).data, kHours, true, trial.upload(upstream), found});
  trial.expect_gradient("gradient", trial.download(found), spread, [&] { return upstream.dot(mixed()); });
}

}  // namespace poise
