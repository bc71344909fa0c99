#pragma once

#include <doctest/doctest.h>

#include <filesystem>
#include <string>
#include <vector>

#include "models/data/reader.h"
#include "runtime/error.h"
#include "runtime/stream.h"

namespace poise {

// The CPU, and in builds with CUDA the executor, which the tests link in place of a GPU.
std::vector<Device> test_devices();

// A folder that is removed with all that is in it.
class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  std::string path(const std::string& name) const { return root_ / name; }
  std::string write(const std::string& name, std::string_view bytes) const;  // returns the path
  size_t file_count() const;

 private:
  std::filesystem::path root_;
};

std::string read_bytes(const std::string& path);

// Reads text as a file named log.csv.
Log parse_log(std::string_view text, const ReadOptions& options = {});

// Everything in a log, as text that a failed comparison can show.
std::string describe(const Log& log);

// The message of the InputError that `action` throws, or "accepted".
template <class Action>
doctest::String refusal(const Action& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

}  // namespace poise
