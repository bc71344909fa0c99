#pragma once

#include <cctz/time_zone.h>

#include <string>

#include "models/data/log.h"

namespace poise {

// The zone of --timezone. The machine's own zone is never used.
class TimeZone {
 public:
  TimeZone() = default;
  explicit TimeZone(const std::string& name);  // an IANA name, a fixed offset such as +02:00, or empty for none

  explicit operator bool() const { return given_; }

  // In minutes east. A local time that occurs twice, or not at all, takes the offset from before the change.
  int16_t offset_at(Instant time) const;
  int16_t offset_at_local(Instant clock) const;

 private:
  cctz::time_zone zone_;
  bool given_ = false;
};

}  // namespace poise
