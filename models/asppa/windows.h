// Windows of check-ins and the queries that they answer, in batches. One pass over a window serves all its prefixes.
#pragma once

#include <optional>

#include "kernels/gather_rows/gather_rows.h"
#include "kernels/token.h"
#include "models/data/log.h"

namespace poise {

// Rows of a table, or -1 for none.
struct RowIndex {
  const int32_t* values = nullptr;
  const ScatterRows::Link* links = nullptr;  // in training only
};

// What is looked up: a place for each token, and the rest for each query.
enum Lookup : uint8_t { kPlaceOfToken, kLastToken, kHourOfQuery, kWeekdayOfQuery, kUserOfQuery, kLookupCount };

// On the device.
struct WindowBatch {
  View<const int64_t> offsets;
  int longest = 0;
  View<const Token> tokens;
  View<const int32_t> answers;  // [queries]
  RowIndex lookups[kLookupCount];
};

class Windows {
 public:
  struct Query {
    int position = -1;  // of the history's last check-in in the window; -1 for an empty history
    int32_t user = -1;
    std::optional<Instant> local_time;
    int32_t answer = 0;
  };

  struct Extent {
    Span offsets;
    Span tokens;
    Span queries;
    int longest = 0;
  };

  void add_window(std::span<const Checkin> checkins, const std::vector<Point>& points);
  void add_query(const Query& query);  // on the latest window
  void close_batch();

  int64_t open_tokens() const { return offsets.back(); }

  // Copies everything to the stream's scratch memory.
  std::vector<WindowBatch> stage(Stream& stream, bool training) const;

  std::vector<Extent> batches;
  std::vector<int64_t> offsets{0};  // from 0 in each batch
  std::vector<Token> tokens;
  std::vector<int32_t> answers;
  std::vector<int32_t> lookups[kLookupCount];

 private:
  Extent open_;
};

}  // namespace poise
