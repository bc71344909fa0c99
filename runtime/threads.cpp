#include "runtime/threads.h"

#include <omp.h>

#include <exception>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace poise {
namespace {

// Tiny probabilities and moments become denormal, which costs Intel cores a hundred cycles each. The caller's
// floating-point mode is put back.
class FlushDenormals {
#ifdef __x86_64__
 public:
  FlushDenormals() { _mm_setcsr(saved_ | kFlushAndTreatAsZero); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals() { _mm_setcsr(saved_); }

 private:
  static constexpr unsigned kFlushAndTreatAsZero = 0x8040;
  unsigned saved_ = _mm_getcsr();
#endif
};

}  // namespace

int default_thread_count() { return omp_get_max_threads(); }

void detail::run_workers(int count, const void* body, void (*call)(const void*, Worker)) {
  if (count == 1) {
    [[maybe_unused]] const FlushDenormals flush;
    call(body, Worker{});
    return;
  }
  // OpenMP ends the threads that a smaller team leaves idle, so the team never shrinks.
  thread_local int team = 1;
  team = std::max(team, count);
  std::exception_ptr failure;
  int failed_worker = count;
#pragma omp parallel for num_threads(team) schedule(static, 1)
  for (int index = 0; index < count; ++index) {
    try {
      [[maybe_unused]] const FlushDenormals flush;
      call(body, Worker{index, count});
    } catch (...) {
#pragma omp critical
      if (index < failed_worker) {
        failed_worker = index;
        failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace poise
