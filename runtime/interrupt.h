#pragma once

#include "runtime/error.h"

namespace poise {

struct Interrupted : Error {
  Interrupted() : Error("interrupted") {}
};

// Safe in a signal handler, and from any thread. The next op, or the next block of input, throws Interrupted.
void request_interrupt();
void throw_if_interrupted();
void withdraw_interrupt();

}  // namespace poise
