// Times as files spell them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "models/data/log.h"

namespace poise {

struct Stamp {
  // What a date such as 03/04/2012 shows about the order of its day and month.
  enum class Order : uint8_t { kPlain, kDayFirst, kMonthFirst, kEither };

  Instant clock = 0;  // the time as written, counted as if it were UTC; month first for kEither
  int16_t offset = 0;
  bool zoned = false;
  Order order = Order::kPlain;
  bool offset_is_local = false;  // even if it is zero
};

// ISO 8601 in its usual forms, `Tue Apr 03 18:00:09 +0000 2012`, dates with the year last, and Unix time in seconds,
// milliseconds, microseconds or nanoseconds.
std::optional<Stamp> parse_stamp(std::string_view text);

// `+02:00`, `-0430` or `+02`, as minutes east.
std::optional<int> parse_zone(std::string_view text);

Instant swap_day_and_month(Instant clock);

// ISO 8601 in local time, such as 2012-04-03T14:00:09-04:00.
std::string format_time(Instant time, int offset);

// The hour of the week, from Monday 00:00.
int hour_of_week(Instant local_time);

}  // namespace poise
