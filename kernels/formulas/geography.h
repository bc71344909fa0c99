#pragma once

#include "kernels/formulas/elementary.h"

namespace poise {

constexpr double kEarthRadiusKm = 6371.0088;

// A location as a unit vector, so that the poles and the date line are ordinary.
struct alignas(16) Point {
  float x = 0;
  float y = 0;
  float z = 0;
  float known = 0;  // 1 or 0
};

// Negative where either location is unknown.
POISE_INLINE float squared_chord(const Point& from, float x, float y, float z, float known) {
  const float chord = (from.x - x) * (from.x - x) + (from.y - y) * (from.y - y) + (from.z - z) * (from.z - z);
  return from.known * known > 0 ? chord : -1.F;
}
POISE_INLINE float squared_chord(const Point& from, Point to) { return squared_chord(from, to.x, to.y, to.z, to.known); }

// How a great-circle distance enters a score.
struct DistanceScale {
  bool logarithmic = true;  // ln(1 + km), or else degrees of arc
  float neutral = 0;        // stands in for an unknown distance

  POISE_INLINE float operator()(float squared_chord) const {
    const float radians = 2 * fast_asin(lesser(0.5F * sqrtf(greater(squared_chord, 0.F)), 1.F));
    const float log_km = fast_log(1 + radians * static_cast<float>(kEarthRadiusKm));
    const float degrees = radians * (180 / std::numbers::pi_v<float>);
    const float distance = logarithmic ? log_km : degrees;
    return squared_chord < 0 ? neutral : distance;
  }
};

// TEMN's geographical score is linear in the distance. Its derivative by each of the three slopes is the distance.
POISE_INLINE float geo_score(float user_slope, float place_slope, float shared_slope, float distance) {
  return (user_slope + place_slope + shared_slope) * distance;
}

}  // namespace poise
