#pragma once

#include <cstdio>
#include <filesystem>
#include <string_view>
#include <vector>

namespace poise {

// A file that is written whole or not at all: it takes the place of `path` only in commit().
// Devices and pipes, which cannot be replaced, are written directly.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::filesystem::path partial_;
  std::FILE* file_ = nullptr;
};

// Refuses, before any work is done, an output that cannot be written or that is one of the inputs.
void check_output_path(const std::filesystem::path& path, const std::vector<std::filesystem::path>& inputs);

}  // namespace poise
