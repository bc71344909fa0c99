#include "models/data/stamp.h"

#include "models/data/time_zone.h"
#include "runtime/random.h"
#include "tests/support/fixtures.h"

namespace poise {
namespace {

std::string understood(std::string_view text) {
  const std::optional<Stamp> stamp = parse_stamp(text);
  return stamp ? format_time(stamp->clock - stamp->offset * kMinute, 0) : "refused";
}

TEST_SUITE("data") {
  TEST_CASE("the usual spellings of one instant agree") {
    for (const char* text :
         {"2012-04-23T18:00:09Z", "2012-04-23 18:00:09", "2012/4/23 18:00:09 UTC", "2012-04-23T14:00:09-04:00",
          "2012-04-23 23:30:09+0530", "2012-04-23 20:00:09.000+02", "20120423T180009Z", "20120423180009",
          "Mon Apr 23 18:00:09 +0000 2012", "Mon, 23 Apr 2012 18:00:09 GMT", "April 23, 2012 6:00:09 PM",
          "4/23/2012 6:00:09 pm", "23.04.2012 18:00:09", "23/04/12 18:00:09", "1335204009", "1335204009.0",
          "1335204009000"}) {
      CHECK_MESSAGE(understood(text) == "2012-04-23T18:00:09Z", text);
    }
    CHECK(understood("1969-12-31T23:59:59.25Z") == "1969-12-31T23:59:59.250000Z");
    CHECK(understood("2012-02-29") == "2012-02-29T00:00:00Z");
  }

  TEST_CASE("what is no time is refused") {
    for (const char* text : {"", "17", "41022.75", "2011-02-29", "2012-13-01", "2012-04-23T25:00", "2012-04-23 18:61",
                             "18:00:09", "2012-04-23 18:00:09 EST", "2012-04-23x", "yesterday", "-", "13/13/2012"}) {
      CHECK_MESSAGE(understood(text) == "refused", text);
    }
  }

  TEST_CASE("any time survives writing and reading") {
    Random random({4});
    for (int trial = 0; trial < 2'000; ++trial) {
      const auto time = static_cast<Instant>(random.uniform(-2e15, 4e15));
      REQUIRE(understood(format_time(time, 15 * (random.below(97) - 48))) == format_time(time, 0));
    }
  }

  TEST_CASE("weeks start on Monday, before 1970 too") {
    CHECK(hour_of_week(0) == 3 * 24);
    CHECK(hour_of_week(-3 * kDay) == 0);
    CHECK(hour_of_week(-3 * kDay - 1) == 167);
  }

  TEST_CASE("a zone follows daylight saving, and is never the machine's or a path") {
    const TimeZone zone("America/New_York");
    constexpr Instant kChange = 1331449200 * kSecond;  // 2012-03-11T07:00Z
    CHECK(zone.offset_at(kChange - 1) == -300);
    CHECK(zone.offset_at(kChange) == -240);
    CHECK(zone.offset_at_local(kChange - 4 * kHour) == -240);
    CHECK(TimeZone("+05:45").offset_at(0) == 345);
    for (const char* name : {"localtime", "/etc/localtime", "New York"}) {
      CHECK(refusal([&] { return TimeZone(name); }) == doctest::Contains("unknown time zone"));
    }
  }
}

}  // namespace
}  // namespace poise
