#pragma once

#include <array>
#include <cmath>

#include "kernels/selftest/trial.h"
#include "kernels/token.h"

namespace poise {

// A window for each user, the first the longest.
inline std::vector<Token> random_tokens(Trial& trial) {
  std::vector<Token> tokens;
  for (int window = 0; window < std::min(trial.sizes.users, 6); ++window) {
    const int length = window == 0 ? std::min(trial.sizes.history, 40) : window;
    float hours = 0;
    for (int position = 0; position < length; ++position) {
      tokens.push_back({point_in_town(trial.random), hours, position, length - 1 - position});
      hours += static_cast<float>(trial.random.below(12)) / 4;
    }
  }
  return tokens;
}

// ln(1 + hours) and ln(1 + km); both are 0 from a token to itself.
inline std::array<double, 2> reference_interval(const Token& from, const Token& to) {
  return {std::log1p(to.hours - from.hours),
          &from == &to ? 0 : std::log1p(chord_km(from.location, to.location, std::expm1(1.5)))};
}

}  // namespace poise
