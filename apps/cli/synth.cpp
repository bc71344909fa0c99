#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "apps/cli/inputs.h"
#include "apps/cli/text.h"
#include "models/data/stamp.h"
#include "runtime/error.h"

namespace poise {

void synth_command(const Invocation& call) {
  const Flags& flags = call.flags;
  if (flags.json && flags.out.empty()) throw InputError("synth --json needs --out FILE for the check-ins");
  check_output(flags, flags.out);
  const Log log = make_city(flags.city, flags.seed, flags.read.threads);
  std::vector<std::string> details;
  details.reserve(log.places.size());
  for (const Place& place : log.places) {
    details.push_back(
        fmt::format("{:.6f},{:.6f},{}", place.location.latitude, place.location.longitude, place.category));
  }
  Output output(call.console.out, flags.out);
  output.write("user,place,time,lat,lon,category,utc_offset\n");
  for (int32_t user = 0; user < log.user_count(); ++user) {
    fmt::memory_buffer rows;
    for (const Checkin& checkin : log.slice(log.span_of(user))) {
      fmt::format_to(fmt::appender(rows), "{},{},{},{},{}\n", log.users[user], log.places[checkin.place].id,
                     format_time(checkin.time, 0), details[checkin.place], checkin.offset);
    }
    output.write({rows.data(), rows.size()});
  }
  output.finish();
  if (flags.json) {
    call.console.out << json_text(
        {{"data", {{"checkins", log.checkins.size()}, {"users", log.users.size()}, {"places", log.places.size()}}}});
  } else if (!flags.out.empty()) {
    call.note(fmt::format("wrote {} check-ins of {} users at {} places to {}", log.checkins.size(), log.users.size(),
                          log.places.size(), flags.out));
  }
}

}  // namespace poise
