#include "models/data/time_zone.h"

#include <fmt/core.h>

#include "models/data/stamp.h"
#include "runtime/error.h"

namespace poise {
namespace {

cctz::time_point<cctz::seconds> whole_seconds(Instant time) {
  return cctz::time_point<cctz::seconds>(std::chrono::floor<cctz::seconds>(std::chrono::microseconds(time)));
}

}  // namespace

TimeZone::TimeZone(const std::string& name) : given_(!name.empty()) {
  if (!given_) return;
  if (const std::optional<int> offset = parse_zone(name)) {
    zone_ = cctz::fixed_time_zone(std::chrono::minutes(*offset));
    return;
  }
  // The library would also open a path, or the machine's zone, and the name may come from a model file.
  const bool is_name = name.find_first_of(".:") == std::string::npos && name.front() != '/' && name != "localtime";
  if (!is_name || !cctz::load_time_zone(name, &zone_)) {
    throw InputError(
        fmt::format("unknown time zone '{}'; give a name such as America/New_York or an offset such as -04:00", name));
  }
}

int16_t TimeZone::offset_at(Instant time) const {
  return static_cast<int16_t>(zone_.lookup(whole_seconds(time)).offset / 60);
}

int16_t TimeZone::offset_at_local(Instant clock) const {
  const auto as_if_utc = whole_seconds(clock);
  const auto actual = zone_.lookup(cctz::convert(as_if_utc, cctz::utc_time_zone())).pre;
  return static_cast<int16_t>((as_if_utc - actual).count() / 60);
}

}  // namespace poise
