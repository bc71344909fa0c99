// Finds pairs of accesses that no barrier orders, whatever order the threads happened to run in.
//
// A logical clock ticks at every launch, block and barrier. Blocks run one after another, so an access is ordered
// before the present one if it is older than the launch, or is of this block and older than its last barrier, or is
// of this warp and older than its last __syncwarp, or is this thread's own.
#pragma once

#include <array>
#include <cstdint>

#include "tests/simt/executor.h"
#include "tests/simt/memory.h"

namespace simt {

enum class AccessKind : uint8_t { kRead, kWrite, kAtomic };

class RaceDetector {
 public:
  void begin_launch() { launch_start_ = ++now_; }
  void begin_block() { block_start_ = block_barrier_ = ++now_; }
  void pass_block_barrier() { block_barrier_ = ++now_; }
  void pass_warp_barrier(unsigned warp) { warp_barriers_[warp] = ++now_; }

  // Records an access, and returns whether it is free of races. Shared memory is new with each block.
  bool record(size_t offset, size_t bytes, AccessKind kind, unsigned thread, bool shared) {
    const uint32_t fresh_since = shared ? block_start_ : launch_start_;
    const auto ordered = [&](Visit earlier) {
      if (earlier.time < fresh_since) return true;
      if (earlier.time < block_start_) return false;
      return earlier.time < block_barrier_ || earlier.thread == thread ||
             (earlier.warp == thread / kWarpSize && earlier.time < warp_barriers_[earlier.warp]);
    };
    // Wide accesses are tracked by the first half of each word, which halves the work.
    for (size_t at = offset; at < offset + bytes; at += 2 * kCellBytes) {
      Cell& cell = cells_[at / kCellBytes];
      const auto own = static_cast<size_t>(kind);
      for (size_t other = 0; other < cell.size(); ++other) {
        if ((other != own || kind == AccessKind::kWrite) && !ordered(cell[other])) return false;
      }
      const auto warp = static_cast<uint16_t>(thread / kWarpSize);
      if (ordered(cell[own])) {
        cell[own] = {now_, static_cast<uint16_t>(thread), warp};
      } else if (cell[own].time >= block_start_) {
        cell[own] = {now_, kSeveral, cell[own].warp == warp ? warp : kSeveral};
      }
    }
    return true;
  }

 private:
  static constexpr size_t kCellBytes = 2;
  static constexpr uint16_t kSeveral = 0xFFFF;

  struct Visit {
    uint32_t time;
    uint16_t thread;
    uint16_t warp;
  };
  using Cell = std::array<Visit, 3>;  // by AccessKind

  Cell* cells_ = reinterpret_cast<Cell*>(reserve(DeviceMemory::kCapacity / kCellBytes * sizeof(Cell)));
  uint32_t now_ = 0;
  uint32_t launch_start_ = 0;
  uint32_t block_start_ = 0;
  uint32_t block_barrier_ = 0;
  std::array<uint32_t, kWarpSize> warp_barriers_{};
};

}  // namespace simt
