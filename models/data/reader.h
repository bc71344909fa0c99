// From files to a cleaned log.
#pragma once

#include <string>
#include <vector>

#include "models/data/arrow_abi.h"
#include "models/data/layout.h"
#include "models/data/log.h"

namespace poise {

// The values of the flags with these names; empty where not given.
struct ReadOptions {
  std::string columns;
  std::string timezone;
  std::string stamps;  // utc or local
  std::string dates;   // dmy or mdy
  std::string encoding;
  int threads = 1;
  std::string places;
  bool skip_bad_rows = false;
};

struct InputFile {
  std::string path;
  Part part = Part::kTraining;
  ArrowArrayStream* table = nullptr;  // read in place of the file
};

struct ReadReport {
  std::vector<Layout> layouts;  // one per file
  int64_t rows = 0;
  int64_t duplicates = 0;
  int64_t rows_without_location = 0;
  int64_t rows_with_coordinates = 0;  // these two count the table of places too
  int64_t rows_with_swapped_coordinates = 0;
  int64_t rows_timed_by_offset = 0;
  int64_t rows_timed_by_zone = 0;
  int64_t rows_timed_by_longitude = 0;
  int64_t places_with_several_locations = 0;
  int64_t places_with_several_categories = 0;
  int64_t places_not_in_table = 0;
  int64_t skipped_rows = 0;
  std::vector<std::string> skipped;  // the first few, each with its file, line and cause
  std::optional<Layout> place_layout;
};

// The result does not depend on the order of rows or on the number of threads.
Log read_log(const std::vector<InputFile>& files, const ReadOptions& options, ReadReport& report);

}  // namespace poise
