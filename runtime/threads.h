#pragma once

#include <algorithm>

#include "runtime/view.h"

namespace poise {

int default_thread_count();

// One of `count` workers. What a worker does depends on these two numbers alone, never on timing.
struct Worker {
  int index = 0;
  int count = 1;

  // This worker's even share of [0, total), cut at multiples of `unit`.
  POISE_INLINE Span share(int64_t total, int64_t unit = 1) const {
    const int64_t units = ceil_div(total, unit);
    return {std::min(units * index / count * unit, total), std::min(units * (index + 1) / count * unit, total)};
  }

  // Deals table rows to workers in pseudo-random groups of 16, so that no two write to one cache line.
  POISE_INLINE bool owns(int32_t row) const {
    const uint32_t hash = (static_cast<uint32_t>(row) >> 4) * 0x9E3779B1U;
    return static_cast<int>(uint64_t{hash} * static_cast<uint32_t>(count) >> 32) == index;
  }
};

namespace detail {
void run_workers(int count, const void* body, void (*call)(const void* body, Worker worker));
}

// Calls body(Worker) `count` times in parallel. Rethrows the exception of the lowest worker that threw one.
template <class Body>
void run_workers(int count, const Body& body) {
  detail::run_workers(count, &body,
                      [](const void* erased, Worker worker) { (*static_cast<const Body*>(erased))(worker); });
}

}  // namespace poise
