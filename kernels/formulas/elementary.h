// exp, log and asin to about 2e-7. On the host they are branch-free polynomials, which vectorise where libm does not.
#pragma once

#include <bit>
#include <cmath>
#include <numbers>

#include "runtime/view.h"

namespace poise {

template <class T>
POISE_INLINE T lesser(T first, std::type_identity_t<T> second) {
  return second < first ? second : first;
}

template <class T>
POISE_INLINE T greater(T first, std::type_identity_t<T> second) {
  return second > first ? second : first;
}

// condition ? first : second. GCC turns a chain of ?: into branches, and then cannot vectorise the loop.
POISE_INLINE float pick(bool condition, float first, float second) {
#ifdef __CUDA_ARCH__
  return condition ? first : second;
#else
  const int32_t mask = -static_cast<int32_t>(condition);
  return std::bit_cast<float>((std::bit_cast<int32_t>(first) & mask) | (std::bit_cast<int32_t>(second) & ~mask));
#endif
}

POISE_INLINE bool is_finite(float x) { return fabsf(x) <= 0x1.fffffeP127F; }

// c0 + c1 x + c2 x^2 + ...
template <class... Rest>
POISE_INLINE float polynomial(float x, float c0, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return c0;
  } else {
    return c0 + x * polynomial(x, rest...);
  }
}

// For x <= 88. NaN stays NaN.
POISE_INLINE float fast_exp(float x) {
#ifdef __CUDA_ARCH__
  return __expf(x);
#else
  constexpr float kRound = 0x1.8P23F;  // adding it leaves the nearest integer in the low bits
  x = pick(x < -87, -87, x);
  const float shifted = x * std::numbers::log2e_v<float> + kRound;
  const float rest = x - (shifted - kRound) * std::numbers::ln2_v<float>;
  const auto power = std::bit_cast<float>((std::bit_cast<uint32_t>(shifted) + 127U) << 23U);
  return power * polynomial(rest, 1.F, 0.99999970F, 0.49999149F, 0.16667636F, 0.04189793F, 0.00829031F);
#endif
}

POISE_INLINE float sigmoid(float x) { return 1 / (1 + fast_exp(pick(x < -80, 80, -x))); }
POISE_INLINE float fast_tanh(float x) { return 2 * sigmoid(2 * x) - 1; }

// For finite, normal x > 0.
POISE_INLINE float fast_log(float x) {
#ifdef __CUDA_ARCH__
  return __logf(x);
#else
  constexpr int32_t kRootHalf = 0x3F3504F3;
  const int32_t exponent = (std::bit_cast<int32_t>(x) - kRootHalf) >> 23;
  const auto mantissa = std::bit_cast<float>(std::bit_cast<int32_t>(x) - (exponent << 23));
  const float ratio = (mantissa - 1) / (mantissa + 1);
  return static_cast<float>(exponent) * std::numbers::ln2_v<float> +
         ratio * polynomial(ratio * ratio, 2.F, 2.F / 3, 2.F / 5, 2.F / 7, 2.F / 9);
#endif
}

// For x in [0, 1].
POISE_INLINE float fast_asin(float x) {
  const bool reflect = x > 0.5F;
  const float square = pick(reflect, 0.5F * (1 - x), x * x);
  const float angle = pick(reflect, sqrtf(square), x) *
                      polynomial(square, 1.F, 0.16666752F, 0.07495300F, 0.04547003F, 0.02418131F, 0.04216320F);
  return pick(reflect, std::numbers::pi_v<float> / 2 - 2 * angle, angle);
}

}  // namespace poise
