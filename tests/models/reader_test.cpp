#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include "runtime/random.h"
#include "tests/support/fixtures.h"

namespace poise {
namespace {

using doctest::Contains;

constexpr const char* kPlain =
    "user,place,time,lat,lon,category,utc_offset\n"
    "7,b,2012-04-23T18:00:09Z,40.5,-74.25,Caf\xC3\xA9,-240\n"
    "007,a,2012-04-03T01:30:00Z,40.75,-74,Bar,-240\n";
constexpr const char* kExpected =
    "007|a|2012-04-02T21:30:00-04:00|40.75|-74|Bar\n"
    "7|b|2012-04-23T14:00:09-04:00|40.5|-74.25|Caf\xC3\xA9\n";

std::string compressed(std::string_view text, const char* format, const char* filter) {
  std::string bytes(text.size() + 4096, '\0');
  size_t used = 0;
  const std::unique_ptr<archive, int (*)(archive*)> writer(archive_write_new(), archive_write_free);
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(), archive_entry_free);
  archive_write_set_format_by_name(writer.get(), format);
  if (filter != nullptr) archive_write_add_filter_by_name(writer.get(), filter);
  archive_write_open_memory(writer.get(), bytes.data(), bytes.size(), &used);
  archive_entry_set_pathname(entry.get(), "log.csv");
  archive_entry_set_filetype(entry.get(), AE_IFREG);
  archive_write_header(writer.get(), entry.get());
  archive_write_data(writer.get(), text.data(), text.size());
  archive_write_close(writer.get());
  return bytes.substr(0, used);
}

std::string read_as_text(std::string_view text, const ReadOptions& options = {}) {
  return describe(parse_log(text, options));
}
doctest::String refusal_of(std::string_view text, const ReadOptions& options = {}) {
  return refusal([&] { parse_log(text, options); });
}

TEST_SUITE("data") {
  TEST_CASE("one table in many forms gives one log") {
    CHECK(read_as_text(kPlain) == kExpected);
    CHECK(read_as_text("7\tb\tx1\tCaf\xE9\t40.5\t-74.25\t-240\tMon Apr 23 18:00:09 +0000 2012\r\n"
                       "007\ta\tx2\tBar\t40.75\t-74\t-240\tTue Apr 03 01:30:00 +0000 2012") == kExpected);
    CHECK(read_as_text("\xEF\xBB\xBF"
                       "My check-ins;;\r\n\r\nCategory;Longitude;Latitude;Timestamp;Venue;User ID\r\n"
                       "\"Caf\xC3\xA9\"; -74,25 ;40,5;23/04/2012 14:00:09-04:00;b;7\r\n;;;;;\r\n"
                       "Bar;-74;40,75;02/04/2012 21:30-04:00;\"a\";007\r\n") == kExpected);
    CHECK(read_as_text("userId|venueId|date|time|lat|lng|venueCategory\n7|b|2012-04-23|14:00:09|40.5|-74.25|Caf\xE9\n"
                       "007|a|2012-04-02|21:30|40.75|-74|Bar\n",
                       {.timezone = "America/New_York", .encoding = "WINDOWS-1252"}) == kExpected);
    CHECK(read_as_text("1335204009 b 7 40.5 -74.25 Caf\xC3\xA9\n1333416600  a 007 40.75 -74 Bar\n",
                       {.columns = "user=3,place=2,time=1,lat=4,lon=5,category=6", .timezone = "-04:00"}) == kExpected);
    for (const char* filter : {"gzip", "xz", "zstd", "bzip2"})
      CHECK(read_as_text(compressed(kPlain, "raw", filter)) == kExpected);
    CHECK(read_as_text(compressed(kPlain, "zip", nullptr)) == kExpected);
  }

  TEST_CASE("SNAP's UTC stamps are shifted by longitude, or else by the user's") {
    CHECK(read_as_text("1\t2010-10-19T23:55:27Z\t30.25\t-97.75\t22\n1\t2010-10-18T22:17:43Z\t0.0\t0.0\t23\n2\t2010-10-"
                       "18T22:17:43Z\t\t\t23\n") ==
          "1|23|2010-10-18T15:17:43-07:00|nan|nan|\n1|22|2010-10-19T16:55:27-07:00|30.25|-97.75|\n2|23|2010-10-18T22:"
          "17:43Z|nan|nan|\n");
  }

  TEST_CASE("a layout without a header survives a title, a missing value and trailing separators") {
    CHECK(read_as_text("Gowalla\t\t\t\t\n1\t2010-10-19T23:55:27Z\tNA\tNA\t22\t\n") ==
          "1|22|2010-10-19T23:55:27Z|nan|nan|\n");
  }

  TEST_CASE("a stamp without a zone is local unless something says otherwise") {
    constexpr const char* kAsLocal = "u|p|2012-04-03T12:00:00+02:00|nan|nan|\n";
    constexpr const char* kAsUtc = "u|p|2012-04-03T14:00:00+02:00|nan|nan|\n";
    constexpr const char* kBesideOffset = "user,place,time,utc_offset\nu,p,2012-04-03 12:00,120\n";
    CHECK(read_as_text("user,place,time\nu,p,2012-04-03 12:00\n", {.timezone = "+02:00"}) == kAsLocal);
    CHECK(read_as_text("user,place,time_utc\nu,p,2012-04-03 12:00\n", {.timezone = "+02:00"}) == kAsUtc);
    CHECK(refusal_of(kBesideOffset) == Contains("--stamps"));
    CHECK(read_as_text(kBesideOffset, {.stamps = "utc"}) == kAsUtc);
    CHECK(read_as_text(kBesideOffset, {.stamps = "local"}) == kAsLocal);
    CHECK(read_as_text("user,place,time,utc_offset\nu,p,2012-04-03T12:00Z,120\n", {.stamps = "local"}) == kAsLocal);
  }

  TEST_CASE("cleaning merges duplicates, and takes median locations and the commonest category") {
    CHECK(read_as_text("user,place,time,lat,lon,category\n"
                       "u,p,2012-01-01,10,179,b\nu,p,2012-01-01,11,-179,a\nu,p,2012-01-02,30,-178,b\nu,p,2012-01-03,95,"
                       "0,a\nu,o,2012-01-03,,,\n") ==
          "u|p|2012-01-01T00:00:00Z|11|-179|a\nu|p|2012-01-02T00:00:00Z|11|-179|a\nu|o|2012-01-03T00:00:00Z|nan|nan|\n"
          "u|p|2012-01-03T00:00:00Z|11|-179|a\n");
  }

  TEST_CASE("neither the order of rows nor the threads change the log, and a late error has the right line") {
    Random random({5});
    std::vector<std::string> rows(90'000);  // more than one block
    for (std::string& row : rows) {
      row = fmt::format("u{},p{},{},{},{},\"line one\nline \"\"{}\"\", and on\"", random.below(300), random.below(900),
                        1'300'000'000 + 60 * random.below(999), 40 + random.below(3), random.below(5) - 75,
                        random.below(3));
    }
    const auto text = [&] { return fmt::format("user,place,time,lat,lon,category\n{}\n", fmt::join(rows, "\n")); };
    const std::string first = read_as_text(text());
    CHECK(first.find("line one\nline \"1\", and on") != std::string::npos);
    random.shuffle(rows);
    CHECK((read_as_text(text(), {.threads = 3}) == first));
    rows[88'000] = "u,p,soon,1,1,x";
    CHECK(refusal_of(text(), {.threads = 3}) == Contains("log.csv, line 176002: 'soon' is not a time"));
  }

  TEST_CASE("a table of places supplies what the check-ins lack") {
    const Folder folder;
    const auto with_places = [&](std::string_view checkins, std::string_view places) {
      return read_as_text(checkins, {.timezone = "-04:00", .places = folder.write("places", places)});
    };
    constexpr const char* kTist =
        "7\tb\tMon Apr 23 18:00:09 +0000 2012\t-240\n007\ta\tTue Apr 03 01:30:00 +0000 2012\t-240\n";
    CHECK(
        with_places(kTist, "a\t40.75\t-74.0\tBar\tUS\nunused\t1.0\t1.0\tZoo\tDE\nb\t40.5\t-74.25\tCaf\xC3\xA9\tUS\n") ==
        kExpected);
    CHECK(with_places("user_id:token\tvenue_id:token\ttimestamp:float\n7\tb\t1335204009\n007\ta\t1333416600.0\n",
                      "venue_id:token\tvenue_category_id:token\tvenue_category_name:token\tlatitude:float\tlongitude:"
                      "float\na\t1\tBar\t40.75\t-74\nb\t2\tCaf\xC3\xA9\t40.5\t-74.25\n") == kExpected);
    CHECK(with_places("dyna_id,type,time,entity_id,location\n0,trajectory,2012-04-23T18:00:09Z,7,b\n1,trajectory,2012-"
                      "04-03T01:30:00Z,007,a\n",
                      "geo_id,type,coordinates,venue_category_name\na,Point,\"[-74,40.75]\",Bar\nb,Point,\"[-74.25, "
                      "40.5]\",Caf\xC3\xA9\n") == kExpected);
    CHECK(refusal([&] { with_places(kTist, "place,lat,lon\nz,1,1\n"); }) == Contains("lists none"));
    CHECK(refusal([&] { with_places(kTist, "place,lat,lon\na,north,1\n"); }) == Contains("places, line 2"));
  }

  TEST_CASE("a layout without a header is told by its types") {
    CHECK(refusal_of("1\t2010-10-19T23:55:27Z\t22\t30.25\t-97.75\n") == Contains("--columns"));
    CHECK(refusal_of("1\t22\t2010-10-19T23:55:27Z\t3\n") == Contains("--columns"));
    CHECK(refusal_of("1\t5\t30.25\t-97.75\t22\n") == Contains("--columns"));
    CHECK(read_as_text("1\t1287532527\t30.25\t-97.75\t22\n") == "1|22|2010-10-19T16:55:27-07:00|30.25|-97.75|\n");
  }

  TEST_CASE("check-ins without times keep their repeats, in an order of their own") {
    const std::string text = read_as_text("user,place\nu,a\nu,b\nu,a\nv,a\n");
    CHECK(std::ranges::count(text, '\n') == 4);
    CHECK(read_as_text("v a 5\nu a 1\nu a 1\nu b 2\n", {.columns = "user=1,place=2,time=none"}) == text);
    CHECK_FALSE(parse_log("user,place\nu,a\n").timed);
    CHECK(refusal_of("user,place,when\nu,a,2012-01-01\n") == Contains("no time column"));
  }

  TEST_CASE("skipped rows are counted and shown, and leave nothing behind") {
    const Folder folder;
    ReadReport report;
    const std::string path =
        folder.write("log.csv", std::string(kPlain) + "x,y,soon,1,1,Zoo,0\nx,\"y\"z,2012-01-01,1,1,Zoo,0\nx,y\n" +
                                    "x,\"open,\n" + std::string(kPlain).substr(std::string(kPlain).find('\n') + 1));
    const Log log = read_log({{path}}, {.skip_bad_rows = true}, report);
    CHECK(describe(log) == kExpected);
    CHECK(log.users.size() + log.places.size() == 4);
    CHECK(report.duplicates == 2);
    REQUIRE(report.skipped_rows == 4);
    CHECK(report.skipped[3].c_str() == Contains("line 7: a quote"));
    CHECK(refusal_of("user,place,time\nu,p,soon\n", {.skip_bad_rows = true}) == Contains("every row"));
  }

  TEST_CASE("bad input is refused with its cause") {
    CHECK(refusal_of("") == Contains("empty"));
    CHECK(refusal_of("user,place,time\n") == Contains("no check-ins"));
    CHECK(refusal_of("user,shop,time\nu,p,2012-01-01\n") == Contains("no place column among 'user', 'shop', 'time'"));
    CHECK(refusal_of(kPlain, {.columns = "user=who"}) == Contains("no column 'who'"));
    CHECK(refusal_of(kPlain, {.columns = "human=user"}) == Contains("choose from user, place"));
    CHECK(refusal_of("user,place,time,time\nu,p,2012-01-01,2013-01-01\n") == Contains("two columns"));
    CHECK(refusal_of("user,place,time\nu,p,2012-01-01\n\nu,p\n") == Contains("line 4: 2 fields where 3"));
    CHECK(refusal_of("user,place,time\n,p,2012-01-01\n") == Contains("line 2: the user is blank"));
    CHECK(refusal_of("user,place,time\nu,\"p,2012-01-01\n") == Contains("line 2: a quote is never closed"));
    CHECK(refusal_of("user,place,time,lat,lon\nu,p,2012-01-01,north,3\n") == Contains("lat 'north'"));
    CHECK(refusal_of("user,place,time,offset\nu,p,2012-01-01T10:00Z,-4\n") == Contains("offset '-4'"));
    CHECK(refusal_of("user,place,time\nu,p,03/04/2012\n") == Contains("--dates"));
    CHECK(refusal_of("user,place,time\nu,p,13/04/2012\nu,p,04/13/2012\n") == Contains("mixes"));
    CHECK(refusal_of("user,place,time\nu,caf\xE9,2012-01-01\n") == Contains("--encoding"));
    CHECK(refusal_of("1\tnever\t30\t-97\t22\n1\t2010-10-18T22:17:43Z\t30\t-97\t23\n") ==
          Contains("line 2 begins a SNAP layout"));
    CHECK(refusal_of(std::string(3 << 20, 'x')) == Contains("1 MB"));
    for (const char* filter : {"gzip", "xz", "bzip2"}) {
      const std::string whole = compressed(kPlain, "raw", filter);
      CHECK(refusal_of(whole.substr(0, whole.size() - 12)) == Contains("cut short"));
    }
  }
}

}  // namespace
}  // namespace poise
