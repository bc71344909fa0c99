// From files to a cleaned log.
#pragma once

#include <string>
#include <vector>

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
};

struct InputFile {
  std::string path;
  Part part = Part::kTraining;
};

struct ReadReport {
  std::vector<Layout> layouts;  // one per file
  int64_t rows = 0;
  int64_t duplicates = 0;
  int64_t rows_without_location = 0;
  int64_t rows_timed_by_longitude = 0;
};

// The result does not depend on the order of rows or on the number of threads.
Log read_log(const std::vector<InputFile>& files, const ReadOptions& options, ReadReport& report);

}  // namespace poise
