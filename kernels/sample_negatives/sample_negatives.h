#pragma once

#include "kernels/formulas/sampling.h"
#include "kernels/operands.h"
#include "runtime/random.h"

namespace poise {

// For each positive, draws places uniformly from those that its user has not visited. A user who has visited every
// place gets the positive itself, which the losses ignore. All back ends draw the same places.
struct SampleNegatives {
  static constexpr const char* kName = "sample_negatives";

  View<const int32_t> users;      // [positives]
  View<const int32_t> positives;  // [positives]
  Lists visited;                  // each user's places, sorted
  int32_t places = 0;
  RandomKey key;
  int64_t first_index = 0;    // of the first positive within its epoch
  Matrix<int32_t> negatives;  // [positives, negatives]

  void on_cpu(Stream& stream) const;
  void on_cuda(Stream& stream) const;

  // One call of the generator serves RandomWords::kCount neighbouring columns.
  POISE_INLINE int draws_per_row() const { return ceil_div(negatives.columns, RandomWords::kCount); }
  POISE_INLINE RandomWords words(int64_t row, int draw) const {
    return random_words(key, (first_index + row) * draws_per_row() + draw);
  }
  POISE_INLINE int32_t negative(int64_t row, uint32_t word) const {
    const Span known = visited.span(users[row]);
    const auto count = static_cast<int32_t>(known.size());
    if (count == places) return positives[row];
    return nth_unvisited(visited.values + known.begin, count, to_below(word, places - count));
  }
};

}  // namespace poise
