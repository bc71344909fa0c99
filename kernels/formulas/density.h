#pragma once

#include "kernels/formulas/geography.h"

namespace poise {

// A Gaussian of the distance from `centre`, times the centre's `known`, which may hold a weight. Zero for an unknown
// place, and beyond `reach` widths.
struct Bump {
  float per_squared_km = 0;  // 1 / (2 width^2)
  float most_squared_km = HUGE_VALF;

  POISE_INLINE static Bump of_width(float km, float reach = HUGE_VALF) {
    return {0.5F / (km * km), reach * km * reach * km};
  }

  POISE_INLINE float operator()(Point centre, Point place) const {
    const float squared_km = squared_chord_km(centre, place, 0);
    return pick(squared_km <= most_squared_km, centre.known * place.known * fast_exp(-per_squared_km * squared_km), 0);
  }
};

}  // namespace poise
