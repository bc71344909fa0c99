#pragma once

#include <array>

#include "models/data/interner.h"
#include "models/data/rows.h"

namespace poise {

// One thread's parser for one file. Its rows index its own names.
class alignas(64) RowParser {
 public:
  static constexpr size_t kLongestName = 4096;

  struct Failure {
    int64_t line = 0;  // counted from 0 in the text of that call
    std::string cause;
  };

  RowParser(const Layout& layout, const ReadOptions& options, Part part);

  // Adds a block of rows from whole records, and returns the number of lines. Stops at the first malformed row.
  int64_t parse(std::string_view text);

  std::vector<std::vector<Row>> blocks;
  Interner users;
  Interner places;
  Interner categories;
  std::optional<Failure> failure;
  std::array<std::string, 4> date_examples;  // by Stamp::Order: the first stamp of that kind

 private:
  Row parse_row(const Fields& fields);
  int32_t intern(Interner& names, std::string_view name, Role role) const;
  Stamp read_stamp(const Fields& fields);
  void read_time(const Fields& fields, Row& row);
  void read_location(const Fields& fields, Row& row) const;

  const Layout& layout_;
  Part part_;
  bool force_local_;
  std::optional<bool> bare_stamps_are_local_;  // unknown where that is ambiguous
  int32_t last_user_ = -1;
  std::string joined_stamp_;
};

}  // namespace poise
