#include "runtime/arena.h"

#include <algorithm>

#include "runtime/view.h"

namespace poise {

void* Arena::allocate(size_t bytes) {
  constexpr size_t kAlignment = 256;
  constexpr size_t kSmallestBlock = size_t{1} << 20;
  bytes = round_up(bytes, kAlignment);
  while (top_.block < blocks_.size() && top_.offset + bytes > blocks_[top_.block].bytes) top_ = {top_.block + 1, 0};
  if (top_.block == blocks_.size()) {
    // The headroom stops slowly growing requests from adding a block each.
    const size_t size = std::max(bytes + bytes / 4, kSmallestBlock);
    blocks_.push_back({Allocation(backend_.allocate(size), Release{&backend_}), size});
  }
  void* memory = static_cast<char*>(blocks_[top_.block].memory.get()) + top_.offset;
  top_.offset += bytes;
  return memory;
}

}  // namespace poise
