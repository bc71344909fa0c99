#include <functional>

#include "tests/apps/running.h"

namespace poise {
namespace {

struct Town : City {
  Town() { REQUIRE(poise({"train", data, "--out", model}).status == 0); }

  Json ask(Names flags) const {
    flags.insert(flags.begin(), {"recommend", model, data, "--json"});
    return poise(flags).json()["recommendations"];
  }
};

double km_between(const Json& row, const Json& other) {
  const auto point = [](const Json& of) { return Location{of["lat"], of["lon"]}.point(); };
  return std::sqrt(squared_chord_km(point(row), point(other), NAN));
}

std::string near_flag(const Json& row) { return row["lat"].dump() + "," + row["lon"].dump(); }

Names ids_of(const Json& rows, const std::function<bool(const Json&)>& keep = [](const Json&) { return true; }) {
  Names ids;
  for (const Json& row : rows) {
    if (keep(row)) ids.push_back(row["place"]);
  }
  return ids;
}

}  // namespace

TEST_SUITE("apps") {
  TEST_CASE_FIXTURE(Town, "a filter removes places from the full list, and changes nothing else") {
    for (const char* name : {"habit", "frequent", "temn"}) {
      poise({"train", data, "--model", name, "--epochs", "1", "--out", model});
      const Json centre = ask({"--user", "u03"})[0];
      const auto list = [&](Names flags) {
        flags.insert(flags.end(), {"--user", "u03", "--top", "999", "--near", near_flag(centre)});
        return ask(flags);
      };
      const Json all = list({});
      const Names close = ids_of(list({"--within", "3"}));
      CHECK(close == ids_of(all, [&](const Json& row) { return km_between(row, centre) <= 3; }));
      CHECK(close.size() < all.size());
      const std::string category = centre["category"];
      CHECK(ids_of(list({"--exclude-category", category})) ==
            ids_of(all, [&](const Json& row) { return row["category"] != category; }));
      const Names ids = ids_of(all);
      for (const std::string& text :
           {ids[9] + "\r\nabsent\r\n" + ids[2], "\xEF\xBB\xBFnote;Venue ID\nx;" + ids[9] + "\ny;" + ids[2] + "\n"}) {
        CHECK(ids_of(list({"--candidates", folder.write("candidates.txt", text)})) == Names{ids[2], ids[9]});
      }
    }
  }

  TEST_CASE_FIXTURE(Town, "--near moves the list, for a stranger too, and a table of queries says the same") {
    const Json everywhere = ask({"--user", "nobody", "--top", "999"});
    const Json far =
        *std::ranges::max_element(everywhere, {}, [&](const Json& row) { return km_between(row, everywhere[0]); });
    const auto total_km = [&](const Json& rows) {
      double total = 0;
      for (const Json& row : rows) total += km_between(row, far);
      return total;
    };
    for (const char* user : {"nobody", "u03"}) {
      const Json moved = ask({"--user", user, "--new-only", "--near", near_flag(far)});
      CHECK(total_km(moved) < total_km(ask({"--user", user, "--new-only"})));
      CHECK(ask({"--new-only", "--queries",
                 folder.write("queries.csv", std::string("user,lat,lon\n") + user + "," + near_flag(far))}) == moved);
    }
    CHECK(poise({"recommend", model, data, "--user", "nobody", "--within", "5"}).err.c_str() ==
          Contains("give --near: 1"));
    poise({"train", data, "--model", "asppa", "--set", "hidden=16", "--epochs", "1", "--out", model});
    const Json both =
        ask({"--top", "1", "--queries", folder.write("two.csv", "user,lat,lon\nu03,,\nu03," + near_flag(far))});
    CHECK(both[0] == ask({"--top", "1", "--user", "u03"})[0]);
    CHECK(both[1]["score"] != both[0]["score"]);
  }

  TEST_CASE_FIXTURE(Town, "--explain keeps the list, and credits visits to known places only") {
    const Json explained = ask({"--user", "u03", "--explain"});
    CHECK(ids_of(explained) == ids_of(ask({"--user", "u03"})));
    CHECK(explained[0]["reasons"]["visits"] > 0);
    for (const Json& row : ask({"--user", "u03", "--explain", "--new-only"})) {
      const Json& parts = row["reasons"];
      CHECK(parts["visits"] == 0);
      CHECK(parts["distance"].get<double>() + parts["popularity"].get<double>() + parts["taste"].get<double>() ==
            doctest::Approx(row["score"].get<double>()).epsilon(1e-4));
    }
    CHECK(poise({"recommend", model, data, "--user", "u03", "--explain"}).out.c_str() ==
          Contains("category,visits,time_of_day,"));
    CHECK(poise({"recommend", model, data, "--user", "u03", "--explain"}, true).out.c_str() == Contains("visits +"));
  }

  TEST_CASE_FIXTURE(Town, "a filter that cannot be meant is refused") {
    check_fails({"recommend", model, data, "--exclude-category", "Baar"}, 2, "choose from");
    check_fails({"recommend", model, data, "--near", "140,10"}, 2, "not a latitude");
    check_fails({"recommend", model, data, "--near", "40"}, 2, "LAT,LON");
    check_fails({"recommend", model, data, "--within", "-1"}, 2, "above 0");
    check_fails({"recommend", model, data, "--candidates", folder.write("none.txt", "absent\n")}, 2, "names no place");
    poise({"train", data, "--model", "popular", "--columns", "lat=none,lon=none", "--out", model});
    check_fails({"recommend", model, data, "--explain"}, 2, "no parts");
    check_fails({"recommend", model, data, "--columns", "lat=none,lon=none", "--within", "1"}, 2, "coordinates");
  }
}

}  // namespace poise
