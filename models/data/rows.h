// Rows as they were read: between the reader and the cleaning.
#pragma once

#include <limits>
#include <vector>

#include "models/data/reader.h"
#include "models/data/stamp.h"

namespace poise {

struct Row {
  static constexpr double kUnitsPerDegree = 1e7;  // about a centimetre
  static constexpr int32_t kNoCoordinate = std::numeric_limits<int32_t>::min();
  static constexpr int16_t kNoOffset = std::numeric_limits<int16_t>::min();

  Instant time = 0;
  int32_t user = 0;
  int32_t place = 0;
  int32_t category = 0;
  int32_t latitude = kNoCoordinate;
  int32_t longitude = kNoCoordinate;
  int16_t offset = kNoOffset;
  bool local : 1 = false;            // `time` is a local clock, still to be turned into UTC
  bool maybe_day_first : 1 = false;  // `time` was read month first, and the file has yet to confirm that
  Part part = Part::kTraining;
};

// The names are sorted, and the rows index them. Category 0 is the empty one.
struct Rows {
  std::vector<std::vector<Row>> blocks;
  std::vector<std::string> users;
  std::vector<std::string> places;
  std::vector<std::string> categories;
  bool timed = true;
};

// What a table of places says of a place overrides what its check-ins say.
Log clean(Rows rows, std::optional<Rows> table, int threads, ReadReport& report);

}  // namespace poise
