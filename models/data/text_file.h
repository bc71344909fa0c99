#pragma once

#include <iconv.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct archive;

namespace poise {

// Turns text in a named encoding into UTF-8.
class Decoder {
 public:
  explicit Decoder(const std::string& encoding);

  // Converts the whole characters of `bytes` and removes them from it. Gives nothing if it meets an invalid one.
  std::optional<std::string> decode(std::string_view& bytes);

 private:
  std::unique_ptr<void, int (*)(iconv_t)> converter_;
};

// A file that may be compressed, read in blocks.
class TextFile {
 public:
  // With an empty `encoding` the bytes are passed on as they are.
  TextFile(const std::string& path, const std::string& encoding);

  // Appends about `bytes` to `text`; returns false once the file has ended.
  bool read(std::string& text, size_t bytes);
  std::string read_all();

 private:
  bool read_raw(std::string& text, size_t bytes);
  bool open_next_member();
  [[noreturn]] void fail() const;

  std::string path_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
  std::optional<Decoder> decoder_;
  std::string undecoded_;
  bool ended_ = false;
};

}  // namespace poise
