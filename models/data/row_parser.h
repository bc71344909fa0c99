#pragma once

#include <array>

#include "models/data/arrow_table.h"
#include "models/data/interner.h"
#include "models/data/rows.h"
#include "runtime/error.h"

namespace poise {

// One thread's parser for one file. Its rows index its own names.
class alignas(64) RowParser {
 public:
  static constexpr size_t kLongestName = 4096;
  static constexpr size_t kMostFailuresShown = 10;

  struct Failure {
    int64_t line = 0;  // counted from 0 in the text of that call
    std::string cause;
  };

  RowParser(const Layout& layout, const ReadOptions& options, Part part);

  // Adds a block of rows from whole records, and returns the number of lines. Stops at the first malformed row, unless
  // those are skipped.
  int64_t parse(std::string_view text);
  void parse(const ArrowTable& table, Span rows);

  std::vector<std::vector<Row>> blocks;
  Interner users;
  Interner places;
  Interner categories;
  std::vector<Failure> failures;  // the first few since they were last cleared
  int64_t failure_count = 0;
  int64_t rows_with_coordinates = 0;
  int64_t rows_with_swapped_coordinates = 0;
  std::array<std::string, 4> date_examples;  // by Stamp::Order: the first stamp of that kind

 private:
  void note_failure(int64_t line, const InputError& error);
  Row parse_row(const Fields& fields);
  std::string_view checked_name(const Fields& fields, Role role) const;
  Stamp read_stamp(const Fields& fields);
  void read_time(const Fields& fields, Row& row);
  void read_location(const Fields& fields, Row& row);

  const Layout& layout_;
  Part part_;
  bool skips_bad_rows_;
  bool force_local_;
  std::optional<bool> bare_stamps_are_local_;  // unknown where that is ambiguous
  int32_t last_user_ = -1;
  std::string joined_stamp_;
  std::optional<Stamp> typed_stamp_;  // these two stand in for fields of the current row
  std::optional<Location> typed_location_;
};

}  // namespace poise
