#pragma once

#include "kernels/formulas/order.h"
#include "kernels/operands.h"

namespace poise {

// The first k places of each row, in the order of formulas/order.h, among those that may be offered: the places of
// the row's history (unless `new_only`), and others once they are open. A short list ends in places of -1.
struct TopK {
  static constexpr const char* kName = "top_k";

  Matrix<float> scores;          // [rows, places]; consumed
  Lists histories;               // per row, distinct places
  View<const int64_t> times;     // [rows]
  View<const int64_t> opens_at;  // [places]: a place is open at all later times
  bool new_only = false;

  Matrix<ScoredPlace> best;  // [rows, k]
  View<int32_t> faults;      // [rows]: not zero where a score is not finite

  void on_cpu(Stream& stream) const;
  void on_cuda(Stream& stream) const;

  // The history is dealt with first, and its cells are overwritten with this so that the scan passes over them.
  static constexpr float kTaken = -0x1.fffffeP127F;

  POISE_INLINE bool offers(int64_t row, ScoredPlace candidate) const {
    return candidate.score != kTaken && opens_at[candidate.place] < times[row];
  }
};

}  // namespace poise
