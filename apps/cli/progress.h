#pragma once

#include "apps/cli/commands.h"
#include "models/training/trainer.h"

namespace poise {

// A bar on a terminal, and a line per epoch elsewhere.
class Progress {
 public:
  explicit Progress(const Invocation& call) : call_(call) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void show(const EpochReport& report);

 private:
  const Invocation& call_;
  Stopwatch since_first_epoch_;
  Stopwatch since_start_;
  int shown_ = 0;
  bool bar_is_open_ = false;
};

}  // namespace poise
