#include "models/data/text_file.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "runtime/error.h"

namespace poise {
namespace {

iconv_t open_converter(const std::string& encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    throw InputError(fmt::format("unknown encoding '{}'; `iconv --list` gives the names", encoding));
  }
  return converter;
}

}  // namespace

Decoder::Decoder(const std::string& encoding) : converter_(open_converter(encoding), iconv_close) {}

std::optional<std::string> Decoder::decode(std::string_view& bytes) {
  std::string text(4 * bytes.size(), '\0');
  char* in = const_cast<char*>(bytes.data());  // iconv does not write to it
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  if (iconv(converter_.get(), &in, &in_left, &out, &out_left) == static_cast<size_t>(-1) && errno != EINVAL)
    return std::nullopt;
  bytes.remove_prefix(bytes.size() - in_left);
  text.resize(text.size() - out_left);
  return text;
}

TextFile::TextFile(const std::string& path, const std::string& encoding)
    : path_(path), archive_(archive_read_new(), archive_read_free) {
  if (!encoding.empty()) decoder_.emplace(encoding);
  std::error_code status;
  const bool is_standard_input = path == "-";
  if (!is_standard_input && std::filesystem::is_directory(path, status))
    throw InputError(fmt::format("{} is a folder; name a file in it", path));
  if (status) throw InputError(fmt::format("cannot read {}: {}", path, status.message()));
  for (const auto enable :
       {archive_read_support_filter_gzip, archive_read_support_filter_xz, archive_read_support_filter_zstd,
        archive_read_support_filter_bzip2, archive_read_support_format_zip, archive_read_support_format_empty,
        archive_read_support_format_raw}) {
    enable(archive_.get());
  }
  constexpr size_t kReadSize = size_t{256} << 10;
  if (archive_read_open_filename(archive_.get(), is_standard_input ? nullptr : path.c_str(), kReadSize) != ARCHIVE_OK)
    fail();
  ended_ = !open_next_member();
}

bool TextFile::open_next_member() {
  for (archive_entry* entry = nullptr;;) {
    const int status = archive_read_next_header(archive_.get(), &entry);
    if (status == ARCHIVE_EOF) return false;
    if (status < ARCHIVE_WARN) fail();
    const char* name = archive_entry_pathname(entry);
    const bool finder_metadata = name != nullptr && std::string_view(name).starts_with("__MACOSX/");
    if (archive_entry_filetype(entry) != AE_IFDIR && !finder_metadata) return true;
  }
}

bool TextFile::read_raw(std::string& text, size_t bytes) {
  constexpr size_t kPiece = size_t{64} << 10;  // so that a small file does not pay for a whole block
  size_t size = text.size();
  for (const size_t end = size + bytes; !ended_ && size < end;) {
    text.resize(std::min(size + kPiece, end));
    const la_ssize_t got = archive_read_data(archive_.get(), &text[size], text.size() - size);
    if (got < 0) fail();
    size += got;
    ended_ = got == 0;
    if (ended_ && open_next_member()) {
      throw InputError(fmt::format("{} holds several files; extract the check-ins, or save a workbook as CSV", path_));
    }
  }
  text.resize(size);
  return !ended_;
}

bool TextFile::read(std::string& text, size_t bytes) {
  if (!decoder_) return read_raw(text, bytes);
  Decoder& decoder = *decoder_;
  const bool more = read_raw(undecoded_, bytes);
  std::string_view rest = undecoded_;
  const std::optional<std::string> decoded = decoder.decode(rest);
  if (!decoded || (!more && !rest.empty()))
    throw InputError(fmt::format("{} is not in the encoding that --encoding names", path_));
  text += *decoded;
  undecoded_.erase(0, undecoded_.size() - rest.size());
  return more;
}

std::string TextFile::read_all() {
  std::string text;
  while (read(text, size_t{1} << 20)) {
  }
  return text;
}

void TextFile::fail() const {
  const int code = archive_errno(archive_.get());
  const char* message = archive_error_string(archive_.get());
  const bool from_system = code == EACCES || code == ENOENT || code == EIO;
  throw InputError(fmt::format(
      "cannot read {}: {}", path_,
      from_system ? std::generic_category().message(code)
                  : fmt::format("it is damaged or cut short ({})", message == nullptr ? "no cause given" : message)));
}

}  // namespace poise
