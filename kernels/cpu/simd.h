// How CPU paths are vectorised: scalar formulas in loops of fixed width, compiled once per instruction set.
#pragma once

#include "kernels/cpu/prefetch.h"
#include "runtime/stream.h"
#include "runtime/threads.h"

// Marks the function that holds an op's loops. The loader picks the widest version that the processor has.
// Such a function must not throw.
#if defined(__x86_64__) && !defined(__clang__)
#define POISE_VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default"), flatten))
#else
#define POISE_VECTORISED __attribute__((flatten))
#endif

namespace poise {

// Calls body(i) for i in [0, count), where count is a multiple of kRowAlignment and the calls are independent.
template <class Body>
POISE_INLINE void for_lanes(int64_t count, const Body& body) {
  for (int64_t first = 0; first < count; first += kRowAlignment) {
#pragma omp simd
    for (int64_t lane = 0; lane < kRowAlignment; ++lane) body(first + lane);
  }
}

// Calls body(worker, workspace) in parallel, with a Workspace(stream, arguments...) of scratch memory for each worker.
template <class Workspace, class Body, class... Arguments>
View<Workspace> run_with_workspaces(Stream& stream, int workers, const Body& body, const Arguments&... arguments) {
  const View<Workspace> workspaces = stream.scratch<Workspace>(workers);
  static_assert(std::is_trivially_destructible_v<Workspace>);
  for (int index = 0; index < workers; ++index) new (&workspaces[index]) Workspace(stream, arguments...);
  run_workers(workers, [&](Worker worker) { body(worker, workspaces[worker.index]); });
  return workspaces;
}

}  // namespace poise
