#pragma once

#include <bit>

#include "runtime/view.h"

namespace poise {

// Of a product's operands; storage and sums are always FP32. A CPU without bf16 instructions uses FP32 for both.
enum class Precision : uint8_t { kFp32, kBf16 };

// Two finite values, rounded to the nearest bf16, in one word.
POISE_INLINE uint32_t bf16_pair(float low, float high) {
  const auto rounded = [](float value) {
    const auto bits = std::bit_cast<uint32_t>(value);
    return bits + 0x7FFFU + (bits >> 16U & 1U);
  };
  return rounded(low) >> 16U | (rounded(high) & 0xFFFF0000U);
}

POISE_INLINE float low_bf16(uint32_t pair) { return std::bit_cast<float>(pair << 16U); }
POISE_INLINE float high_bf16(uint32_t pair) { return std::bit_cast<float>(pair & 0xFFFF0000U); }

}  // namespace poise
