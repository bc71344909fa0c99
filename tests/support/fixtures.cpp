#include "tests/support/fixtures.h"

#include <fmt/core.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "models/data/stamp.h"

namespace poise {

std::vector<Device> test_devices() {
  std::vector<Device> devices{Device{}};
  if (kWithCuda) devices.push_back({Device::Kind::kCuda});
  return devices;
}

Folder::Folder() {
  std::string pattern = std::filesystem::temp_directory_path() / "poise-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw Error("cannot make a temporary folder");
  root_ = pattern;
}

Folder::~Folder() {
  std::error_code ignored;
  std::filesystem::remove_all(root_, ignored);
}

std::string Folder::write(const std::string& name, std::string_view bytes) const {
  std::ofstream(path(name), std::ios::binary) << bytes;
  return path(name);
}

size_t Folder::file_count() const { return std::distance(std::filesystem::directory_iterator(root_), {}); }

std::string read_bytes(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

Log parse_log(std::string_view text, const ReadOptions& options) {
  const Folder folder;
  ReadReport report;
  return read_log({{folder.write("log.csv", text)}}, options, report);
}

std::string describe(const Log& log) {
  std::string text;
  for (int32_t user = 0; user < log.user_count(); ++user) {
    for (const Checkin& checkin : log.slice(log.span_of(user))) {
      const Place& place = log.places[checkin.place];
      text += fmt::format("{}|{}|{}|{}|{}|{}\n", log.users[user], place.id, format_time(checkin.time, checkin.offset),
                          place.location.latitude, place.location.longitude, place.category);
    }
  }
  return text;
}

}  // namespace poise
