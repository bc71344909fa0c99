// The safetensors container: a length, a JSON header, then raw little-endian arrays.
#pragma once

#include <cstdint>
#include <cstring>
#include <filesystem>
#include <map>
#include <string>
#include <type_traits>
#include <vector>

namespace poise {

class Safetensors {
 public:
  // Checks the header against the file's size before it allocates, and the checksum before it returns.
  static Safetensors read(const std::filesystem::path& path);
  static bool has_signature(const std::filesystem::path& path);

  // Equal contents give equal bytes. Adds a CRC-32 of all names, shapes, arrays and metadata.
  void write(const std::filesystem::path& path) const;

  template <class T>
  void put(const std::string& name, const std::vector<T>& values, std::vector<int64_t> shape = {}) {
    if (shape.empty()) shape = {std::ssize(values)};
    arrays_[name] = {dtype<T>(), shape, {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)}};
  }

  // Without a copy, so the values must outlive write().
  template <class T>
  void lend(const std::string& name, const T* values, int64_t count) {
    arrays_[name] = {dtype<T>(), {count}, {}, {reinterpret_cast<const char*>(values), count * sizeof(T)}};
  }

  // An empty `shape` accepts any.
  template <class T>
  std::vector<T> get(const std::string& name, const std::vector<int64_t>& shape = {}) const {
    const std::string& bytes = find(name, dtype<T>(), shape);
    std::vector<T> values(bytes.size() / sizeof(T));
    if (!values.empty()) std::memcpy(values.data(), bytes.data(), values.size() * sizeof(T));
    return values;
  }

  std::vector<std::string> names() const;
  const std::vector<int64_t>& shape_of(const std::string& name) const;

  // Text as two arrays, NAME.bytes and NAME.ends, because readers cap the header at 100 MB.
  void put_strings(const std::string& name, const std::vector<std::string>& strings);
  std::vector<std::string> get_strings(const std::string& name) const;

  std::map<std::string, std::string> metadata;

 private:
  struct Array {
    std::string dtype;
    std::vector<int64_t> shape;
    std::string bytes;
    std::string_view lent;

    std::string_view contents() const { return lent.empty() ? bytes : lent; }
  };

  template <class T>
  static std::string dtype() {
    return (std::is_floating_point_v<T> ? "F" : std::is_signed_v<T> ? "I" : "U") + std::to_string(8 * sizeof(T));
  }

  const std::string& find(const std::string& name, const std::string& dtype, const std::vector<int64_t>& shape) const;
  std::string checksum() const;

  std::map<std::string, Array> arrays_;
};

// What Safetensors throws for contents that it cannot accept. The caller knows the file's name and purpose.
struct DamagedFile : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace poise
