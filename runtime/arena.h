#pragma once

#include <vector>

#include "runtime/device.h"

namespace poise {

// Owns device memory.
struct Release {
  Backend* backend = nullptr;
  void operator()(void* memory) const noexcept { backend->release(memory); }
};
using Allocation = std::unique_ptr<void, Release>;

// Scratch memory with stack discipline. Blocks are kept, so a loop allocates on its first pass only. Reuse is safe
// on a GPU because all users of an arena are ordered by one stream.
class Arena {
  struct Position {
    size_t block = 0;
    size_t offset = 0;
  };

 public:
  // Frees, when it ends, all that was allocated during its life.
  class Scope {
   public:
    explicit Scope(Arena& arena) : arena_(arena), start_(arena.top_) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { arena_.top_ = start_; }

   private:
    Arena& arena_;
    Position start_;
  };

  explicit Arena(Backend& backend) : backend_(backend) {}

  void* allocate(size_t bytes);

 private:
  struct Block {
    Allocation memory;
    size_t bytes = 0;
  };

  Backend& backend_;
  std::vector<Block> blocks_;
  Position top_;
};

}  // namespace poise
