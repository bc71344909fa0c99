// poise as a library. Wrong usage and bad input throw an InputError, and other failures an Error.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "runtime/error.h"

struct ArrowArrayStream;

namespace poise {

// A command's flags without their dashes, such as {"model", "temn"} or {"set", "dim=64"}. A switch has the value
// "true".
using Options = std::vector<std::pair<std::string, std::string>>;

// Is given progress and notes, a line at a time.
using Notes = std::function<void(const std::string& line)>;

// Where check-ins come from.
class Data {
 public:
  Data(const char* path) : paths_{path} {}
  Data(std::string path) : paths_{std::move(path)} {}
  Data(std::vector<std::string> paths) : paths_(std::move(paths)) {}
  // A stream of Arrow record batches, which can be read once and stays the caller's to release.
  explicit Data(ArrowArrayStream* table) : paths_{"the table"}, table_(table) {}

  // Reads and cleans them now, so that later calls need not. `options` are the flags for input.
  Data read(const Options& options = {}, const Notes& notes = {}) const;

 private:
  friend class LibraryCall;
  struct Cleaned;

  std::vector<std::string> paths_;
  ArrowArrayStream* table_ = nullptr;
  std::shared_ptr<const Cleaned> cleaned_;
};

// Columns, with a row for each place that is offered.
struct Recommendations {
  std::vector<std::string> user;
  std::vector<std::string> time;  // ISO 8601, or empty
  std::vector<int> rank;
  std::vector<std::string> place;
  std::vector<float> score;
  std::vector<double> lat;  // NaN if unknown
  std::vector<double> lon;
  std::vector<std::string> category;
  std::vector<std::pair<std::string, std::vector<float>>> reasons;  // with "explain"
};

struct Array {
  size_t rows = 0;
  size_t columns = 0;
  std::vector<float> values;  // by rows
};

// A model file in memory. Any thread may call it; recommendations take turns.
class SavedModel {
 public:
  static SavedModel load(const std::string& path);
  // Writes files, a checkpoint among them, only if the options have "out".
  static SavedModel train(const Data& data, const Options& options = {}, const Notes& notes = {});

  void save(const std::string& path) const;

  // These are the JSON that the commands print.
  std::string card() const;
  std::string training_results() const;  // empty after load()
  std::string evaluate(const Data& data, const Options& options = {}, const Notes& notes = {}) const;

  // With data that has been read, calls that differ only in "user", "at" and "near" share all their set-up.
  Recommendations recommend(const Data& data, const Options& options = {}, const Notes& notes = {}) const;

  // Rows of arrays follow these.
  std::vector<std::string> place_ids() const;
  std::vector<std::string> user_ids() const;

  std::vector<std::string> weight_names() const;
  Array weights(const std::string& name) const;  // as in the file
  Array place_embeddings() const;
  Array user_embeddings() const;
  Array topics() const;  // [places, topics]: p(place | topic)

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace poise
