#include "runtime/output_file.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstring>
#include <utility>

#include "runtime/error.h"

namespace poise {

namespace fs = std::filesystem;

namespace {

constexpr const char* kPartial = ".partial-";

// Of writers that were killed.
void remove_leftovers(const fs::path& path) {
  const std::string prefix = path.filename().string() + kPartial;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(fs::absolute(path).parent_path(), ignored)) {
    const std::string name = entry.path().filename();
    pid_t writer = 0;
    if (!name.starts_with(prefix) ||
        std::from_chars(&name[prefix.size()], name.data() + name.size(), writer).ptr != name.data() + name.size())
      continue;
    if (writer > 0 && kill(writer, 0) != 0 && errno == ESRCH) fs::remove(entry.path(), ignored);
  }
}

}  // namespace

OutputFile::OutputFile(fs::path path) : path_(std::move(path)) {
  std::error_code ignored;
  if (!fs::exists(path_, ignored) || fs::is_regular_file(path_, ignored)) {
    if (fs::is_symlink(path_, ignored)) path_ = fs::weakly_canonical(path_);
    remove_leftovers(path_);
    partial_ = fmt::format("{}{}{}", path_.string(), kPartial, getpid());
  }
  file_ = std::fopen((partial_.empty() ? path_ : partial_).c_str(), "wb");
  if (file_ == nullptr) throw InputError(fmt::format("cannot write {}: {}", path_.string(), std::strerror(errno)));
  // A private file stays private when it is replaced.
  if (fs::is_regular_file(path_, ignored)) fs::permissions(partial_, fs::status(path_).permissions(), ignored);
}

OutputFile::~OutputFile() {
  if (file_ != nullptr) std::fclose(file_);
  if (!partial_.empty()) std::remove(partial_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_) != bytes.size()) fail();
}

void OutputFile::commit() {
  if (std::fflush(file_) != 0 || (!partial_.empty() && fsync(fileno(file_)) != 0)) fail();
  if (std::fclose(std::exchange(file_, nullptr)) != 0) fail();
  if (!partial_.empty() && std::rename(partial_.c_str(), path_.c_str()) != 0) fail();
  partial_.clear();
}

void OutputFile::fail() const { throw Error(fmt::format("cannot write {}: {}", path_.string(), std::strerror(errno))); }

void check_output_path(const fs::path& path, const std::vector<fs::path>& inputs) {
  if (path.empty()) throw InputError("the name of the output file is empty");
  std::error_code ignored;
  for (const fs::path& input : inputs) {
    if (fs::equivalent(path, input, ignored)) {
      throw InputError(fmt::format("{} is an input of this command; choose another output file", path.string()));
    }
  }
  if (!fs::is_fifo(path, ignored)) const OutputFile trial(path);  // opening a pipe would end its reader
}

}  // namespace poise
