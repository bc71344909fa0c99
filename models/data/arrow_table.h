#pragma once

#include <memory>

#include "models/data/arrow_abi.h"
#include "models/data/stamp.h"
#include "models/data/time_zone.h"

namespace poise {

// One column of a batch. Times and coordinates keep their types; any other cell is read as a file would spell it.
class ArrowColumn {
 public:
  ArrowColumn() = default;
  ArrowColumn(const ArrowSchema& schema, const ArrowArray& array);

  bool holds_times() const { return ticks_per_unit_ != 0; }
  bool holds_reals() const { return type_ == 'g' || type_ == 'f'; }

  // Blank for a null. It is valid until the next call.
  std::string_view text(int64_t row);
  double real(int64_t row) const;
  std::optional<Stamp> stamp(int64_t row) const;

 private:
  bool is_null(int64_t row) const;
  int64_t whole(int64_t row) const;
  template <class T>
  T at(int64_t row) const {
    return static_cast<const T*>(array_->buffers[1])[array_->offset + row];
  }

  const ArrowArray* array_ = nullptr;
  char type_ = 'n';  // the first letter of Arrow's format; for a time, that of its integers
  int64_t micros_per_unit_ = 0;
  int64_t ticks_per_unit_ = 0;
  bool zoned_ = false;
  TimeZone zone_;
  std::shared_ptr<ArrowColumn> dictionary_;
  std::string spelled_;
};

// Reads a stream of record batches, which stays the caller's to release.
class ArrowTable {
 public:
  explicit ArrowTable(ArrowArrayStream& stream);
  ArrowTable(const ArrowTable&) = delete;
  ArrowTable& operator=(const ArrowTable&) = delete;
  ~ArrowTable();

  std::string header() const;  // the names, as a line of a CSV file
  bool next_batch();
  Span rows() const { return {batch_.offset, batch_.offset + batch_.length}; }
  ArrowColumn column(int index) const { return {*schema_.children[index], *batch_.children[index]}; }

 private:
  void check(int status) const;

  ArrowArrayStream& stream_;
  ArrowSchema schema_{};
  ArrowArray batch_{};
};

}  // namespace poise
