#include "tests/simt/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <new>

#include "runtime/view.h"

namespace simt {

char* reserve(size_t bytes) {
  void* range = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (range == MAP_FAILED) throw std::bad_alloc();
  return static_cast<char*>(range);
}

DeviceMemory::Access::Access(DeviceMemory& memory) : memory_(memory) {
  if (memory_.accesses_++ == 0) mprotect(memory_.base_, kCapacity, PROT_READ | PROT_WRITE);
}

DeviceMemory::Access::~Access() {
  if (--memory_.accesses_ == 0) mprotect(memory_.base_, kCapacity, PROT_NONE);
}

DeviceMemory::DeviceMemory()
    : base_(reserve(kCapacity)),
      ends_(reinterpret_cast<uint32_t*>(reserve(kCapacity / kAlignment * sizeof(uint32_t)))) {
  mprotect(base_, kCapacity, PROT_NONE);
}

char* DeviceMemory::allocate(size_t bytes) {
  size_t offset = kGuard;
  for (const auto& [start, size] : allocations_) {
    if (offset + bytes + kGuard <= start) break;
    offset = poise::round_up(start + size + kGuard, kAlignment);
  }
  if (bytes > kCapacity || offset + bytes + kGuard > kCapacity) return nullptr;
  allocations_[offset] = bytes;
  std::fill_n(ends_ + offset / kAlignment, poise::ceil_div(bytes, kAlignment), static_cast<uint32_t>(offset + bytes));
  const Access access(*this);
  poison(base_ + offset, bytes);
  return base_ + offset;
}

bool DeviceMemory::release(void* address) {
  const auto found = allocations_.find(offset_of(address));
  if (found == allocations_.end()) return false;
  std::fill_n(ends_ + found->first / kAlignment, poise::ceil_div(found->second, kAlignment), 0);
  allocations_.erase(found);
  return true;
}

void DeviceMemory::poison(void* address, size_t bytes) { std::memset(address, 0xFF, bytes); }

DeviceMemory& device_memory() {
  static DeviceMemory memory;
  return memory;
}

}  // namespace simt
