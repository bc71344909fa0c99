#pragma once

#include "kernels/habit_loss/network.h"
#include "models/training/model.h"

namespace poise {

std::vector<PlaceFacts> facts_of(const Census& census, float shrinkage);

// Check-ins and queries as habit's ops read them.
class Trail {
 public:
  // Lays out `stretches` of the log end to end.
  Trail(const Log& log, const std::vector<PlaceFacts>& facts, const std::vector<Span>& stretches);

  static constexpr int kCueRows = 96 + 14 + 48 + 12;

  // The part of a history that is read.
  static Span window_of(Span history) { return {std::max(history.begin, history.end - kMostSteps), history.end}; }

  // The context's window lies within that stretch.
  Moment moment(const Context& context, size_t stretch) const;
  static Cues cues(const Moment& moment, int32_t user);

  Steps stage(Stream& stream) const;

 private:
  const Log& log_;
  int columns_ = Steps::kMargin;
  std::vector<int64_t> shifts_;  // per stretch, from an index of the log to a column
  std::vector<int32_t> whole_;
  std::vector<float> real_;
};

}  // namespace poise
