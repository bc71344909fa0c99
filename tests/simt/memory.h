// Device memory: one reserved range of addresses that the host cannot touch, with a guard after each allocation.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

namespace simt {

// Address space that takes memory only where it is used.
char* reserve(size_t bytes);

class DeviceMemory {
 public:
  static constexpr size_t kCapacity = size_t{1} << 30;

  // While one exists the memory can be read and written.
  class Access {
   public:
    explicit Access(DeviceMemory& memory);
    Access(const Access&) = delete;
    Access& operator=(const Access&) = delete;
    ~Access();

   private:
    DeviceMemory& memory_;
  };

  DeviceMemory();

  // Filled with NaN; null when there is no room.
  char* allocate(size_t bytes);
  bool release(void* address);
  static void poison(void* address, size_t bytes);

  // kCapacity or more for an address elsewhere.
  size_t offset_of(const void* address) const {
    return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(base_);
  }

  // Whether all these bytes lie in one allocation.
  bool holds(const void* address, size_t bytes) const {
    const size_t offset = offset_of(address);
    return offset < kCapacity && offset + bytes <= ends_[offset / kAlignment];
  }

 private:
  static constexpr size_t kAlignment = 256;
  static constexpr size_t kGuard = 4096;

  char* base_;
  uint32_t* ends_;  // per aligned block: where its allocation ends, or 0
  std::map<size_t, size_t> allocations_;
  int accesses_ = 0;
};

DeviceMemory& device_memory();

}  // namespace simt
