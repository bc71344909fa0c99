#include "runtime/stream.h"

namespace poise {
namespace {

std::unique_ptr<Backend> make_backend([[maybe_unused]] Device device) {
#if POISE_WITH_CUDA
  if (device.is_cuda()) return make_cuda_backend(device.index);
#endif
  return make_cpu_backend();
}

}  // namespace

Stream::Stream(Device device, int threads)
    : device_(device), threads_(threads), backend_(make_backend(device)), arena_(*backend_) {}

}  // namespace poise
