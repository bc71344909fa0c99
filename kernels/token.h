#pragma once

#include "kernels/formulas/geography.h"
#include "kernels/row_program.h"

namespace poise {

// Where and when a check-in was, and where it stands in its window.
struct Token {
  Point location;
  float hours = 0;  // since the window began
  int32_t position = 0;
  int32_t later = 0;  // tokens after it in the window
};

constexpr DistanceScale kTokenDistance{true, 1.5F};  // an unknown distance counts as a few km

// ln(1 + hours) and ln(1 + km) from one token to a later one.
POISE_INLINE Pair interval_between(const Token& from, const Token& to) {
  return {fast_log(1 + to.hours - from.hours),
          DistanceScale{kTokenDistance}(squared_chord(from.location, to.location))};
}

}  // namespace poise
