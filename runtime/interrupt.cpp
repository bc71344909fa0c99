#include "runtime/interrupt.h"

#include <atomic>

namespace poise {
namespace {

std::atomic<bool> requested = false;
static_assert(std::atomic<bool>::is_always_lock_free);

}  // namespace

void request_interrupt() { requested = true; }

void throw_if_interrupted() {
  if (requested.load(std::memory_order_relaxed) && requested.exchange(false)) throw Interrupted();
}

void withdraw_interrupt() { requested = false; }

}  // namespace poise
