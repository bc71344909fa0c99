#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <string>
#include <string_view>

namespace poise {

// A fuzzer's input as a file that readers can open by name.
inline std::string as_file(std::string_view bytes, int slot = 0) {
  static const int kFiles[] = {memfd_create("first", 0), memfd_create("second", 0)};
  if (ftruncate(kFiles[slot], 0) != 0 || pwrite(kFiles[slot], bytes.data(), bytes.size(), 0) != std::ssize(bytes))
    std::abort();
  return "/proc/self/fd/" + std::to_string(kFiles[slot]);
}

}  // namespace poise
