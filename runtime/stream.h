#pragma once

#include <algorithm>
#include <vector>

#include "runtime/arena.h"
#include "runtime/device.h"
#include "runtime/interrupt.h"
#include "runtime/trace.h"
#include "runtime/view.h"

namespace poise {

// An ordered queue of work on one device, with its scratch memory. It must outlive the tensors made on it.
class Stream {
 public:
  // On a GPU, work goes to `cuda_stream`, the caller's cudaStream_t, if that is given.
  Stream(Device device, int threads, std::optional<void*> cuda_stream = {});
  // Tensors on it have shapes but no memory, so a model can be measured before it is made. It cannot run ops.
  static Stream for_shapes();

  Device device() const { return device_; }
  int threads() const { return threads_; }
  Backend& backend() { return *backend_; }
  Arena& arena() { return arena_; }

  // How many threads `items` pieces of work deserve, if a thread is worth starting for `grain` of them.
  int workers_for(int64_t items, int64_t grain) const {
    return static_cast<int>(std::clamp<int64_t>(items / grain, 1, threads_));
  }

  // Queues an op: a struct of operands with a kName, on_cpu(Stream&) and on_cuda(Stream&).
  template <class Op>
  void run(const Op& op) {
    throw_if_interrupted();
    const TraceRange range(Op::kName);
    const Arena::Scope scope(arena_);
    if constexpr (kWithCuda) {
      if (device_.is_cuda()) return op.on_cuda(*this);
    }
    op.on_cpu(*this);
  }

  // Uninitialised memory that lasts until the innermost Arena::Scope ends.
  template <class T>
  View<T> scratch(int64_t size) {
    return {static_cast<T*>(arena_.allocate(size * sizeof(T))), size};
  }
  template <class T>
  Matrix<T> scratch(int64_t rows, int columns) {
    return {scratch<T>(rows * padded(columns)).data, rows, columns, padded(columns)};
  }

  // A scratch copy of host values.
  template <class T>
  View<const T> stage(const std::vector<T>& values) {
    const View<T> copy = scratch<T>(std::ssize(values));
    upload(values.data(), copy);
    return copy;
  }

  template <class T>
  void upload(const T* host, View<T> device) {
    if (device.size > 0) backend_->copy_in(device.data, host, device.size * sizeof(T));
  }

  // Waits for all queued work.
  template <class T>
  std::vector<std::remove_const_t<T>> download(View<T> device) {
    std::vector<std::remove_const_t<T>> host(device.size);
    if (device.size > 0) backend_->copy_out(host.data(), device.data, device.size * sizeof(T));
    synchronize();
    return host;
  }

  template <class T>
  void zero(View<T> device) {
    if (device.size > 0) backend_->zero(device.data, device.size * sizeof(T));
  }

  void synchronize() { backend_->synchronize(); }

 private:
  Stream(Device device, int threads, std::unique_ptr<Backend> backend);

  Device device_;
  int threads_;
  std::unique_ptr<Backend> backend_;
  Arena arena_;
};

}  // namespace poise
