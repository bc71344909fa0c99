#include <fmt/format.h>

#include <map>

#include "tests/apps/running.h"

namespace poise {
namespace {

std::vector<Names> rows_in(const std::string& path) {
  const std::string text = read_bytes(path);
  std::vector<Names> rows;
  for (RecordSplitter splitter(text, {}); splitter.next();)
    rows.emplace_back(splitter.fields().begin(), splitter.fields().end());
  rows.erase(rows.begin());
  return rows;
}

// `frequent`, as a researcher would write it from the exported files.
std::string frequent_scores(const std::string& folder) {
  std::map<std::string, Names> visits;
  std::map<std::string, int> counts;
  for (const char* part : {"/train.csv", "/validation.csv", "/test.csv"}) {
    for (const Names& row : rows_in(folder + part)) {
      REQUIRE(std::stoul(row.back()) == visits[row[0]].size());
      visits[row[0]].push_back(row[1]);
      counts[row[1]] += part == std::string("/train.csv") ? 1 : 0;
    }
  }
  std::map<std::string, Names> candidates;
  for (const Names& row : rows_in(folder + "/candidates.csv")) candidates[row[0]].push_back(row[1]);
  Names all;
  for (const Names& row : rows_in(folder + "/places.csv")) all.push_back(row[0]);
  std::string text = "query,place,score\n";
  for (const Names& query : rows_in(folder + "/queries.csv")) {
    const auto history = visits[query[2]].begin();
    for (const std::string& place : candidates.empty() ? all : candidates[query[0]]) {
      text += fmt::format(
          "{},{},{}\n", query[0], place,
          std::count(history + std::stoi(query[4]), history + std::stoi(query[5]), place) * 10'000 + counts[place]);
    }
  }
  return text;
}

}  // namespace

TEST_SUITE("apps") {
  TEST_CASE_FIXTURE(City, "scores from the exported split, and exported scores, reproduce a model's row") {
    for (const char* protocol : {"time", "temn"}) {
      const std::string exported = folder.path("exported.csv");
      REQUIRE(poise({"split", data, "--protocol", protocol, "--out", folder.path("split")}).status == 0);
      poise({"train", data, "--protocol", protocol, "--model", "frequent", "--out", model});
      poise({"evaluate", model, data, "--scores-out", exported});
      const Json results = poise({"compare", data, "--protocol", protocol, "--models", "frequent,popular", "--json",
                                  "--external", "saved=" + exported, "--external",
                                  "own=" + folder.write("own.csv", frequent_scores(folder.path("split")))})
                               .json()["results"];
      for (const int row : {2, 3}) {
        CHECK(results[row]["test"] == results[0]["test"]);
        CHECK(results[row]["against_best"] == Json{{"mrr", 0.0}, {"low", 0.0}, {"high", 0.0}, {"p", 1.0}});
      }
      CHECK(results[1]["against_best"]["high"] < 0);
      CHECK(results[1]["against_best"]["p"] < 0.01);
    }
  }

  TEST_CASE_FIXTURE(City, "external scores win no tie, and a bad file is refused") {
    const int queries = poise({"inspect", data, "--json"}).json()["data"]["test_queries"];
    std::string text = "query,place,score\n";
    for (int query = 1; query <= queries; ++query) text += fmt::format("{},p150,1\n", query);
    const auto with = [&](const std::string& scores) {
      return Names{
          "compare", data, "--models", "popular", "--json", "--external", "x=" + folder.write("x.csv", scores)};
    };
    CHECK(poise(with(text)).json()["results"][1]["test"]["all"]["hit@10"] < 0.2);
    check_fails(with(text + "1,p150,2\n"), 2, "twice for query 1");
    check_fails(with(text + "1,p001,nan\n"), 2, "not a finite number");
    check_fails(with(text + "1,nowhere,1\n"), 2, "no place 'nowhere'");
    check_fails(with(text + "99999,p001,1\n"), 2, "no query '99999'");
    check_fails(with("query,place,score\n1,p001,1\n"), 2, "no scores for query 2");
  }

  TEST_CASE_FIXTURE(City, "compare averages what train reports, and outlives a failure") {
    const Names flags{"compare", data, "--models", "bpr:dim=8,negatives=2,mf:optimiser=sgd:learning_rate=1e6,popular",
                      "--seeds", "2",  "--epochs", "2"};
    const auto with = [&](const char* format) {
      Names all = flags;
      all.insert(all.end(), {"--format", format});
      return poise(all);
    };
    const Outcome outcome = with("json");
    const Json results = outcome.json()["results"];
    CHECK(outcome.status == 1);
    CHECK(results[1]["error"].get<std::string>().c_str() == Contains("diverged"));
    const auto mrr = [&](const char* seed) -> double {
      return poise({"train", data, "--model", "bpr", "--set", "dim=8", "--set", "negatives=2", "--epochs", "2",
                    "--seed", seed, "--out", model, "--json"})
          .json()["test"]["all"]["mrr"];
    };
    CHECK(results[0]["test"]["all"]["mrr"].get<double>() == doctest::Approx((mrr("0") + mrr("1")) / 2));
    CHECK(results[0]["spread"]["all"]["mrr"].get<double>() ==
          doctest::Approx(std::abs(mrr("0") - mrr("1")) / std::sqrt(2)));
    CHECK(results[2]["spread"]["all"]["mrr"] == 0);
    CHECK(with("markdown").out.c_str() == Contains("|\n| popular | 0."));
    CHECK(rows_in(folder.write("table.csv", with("csv").out)).size() == 3);
    CHECK(with("text").out.c_str() == Contains("protocol time, query time given"));
    check_fails({"compare", data, "--models", "popular", "--set", "dim=3"}, 2, "none of the models");
  }

  TEST_CASE_FIXTURE(City, "tune reports no test metric, and its command trains the winner") {
    const Outcome outcome = poise({"tune", data, "--model", "bpr", "--epochs", "3", "--hide-query-time", "--grid",
                                   "dim=2,16", "--grid", "learning_rate=1e-5,0.05", "--json"});
    const Json tuned = outcome.json();
    CHECK(tuned["trials"].size() == 4);
    CHECK(outcome.out.find("\"test\"") == std::string::npos);
    for (const Json& trial : tuned["trials"])
      CHECK(trial["validation"]["all"]["mrr"] <= tuned["best"]["validation"]["all"]["mrr"]);
    Names command = split_at(tuned["command"].get<std::string>(), ' ');
    command.erase(command.begin());
    command.insert(command.end(), {"--out", model, "--json"});
    const Json trained = poise(command).json();
    CHECK(trained["validation"] == tuned["best"]["validation"]);
    CHECK(trained["query_time"] == false);
    CHECK(poise({"tune", data, "--model", "lore", "--trials", "5", "--json"}).json()["trials"].size() == 5);
    CHECK(poise({"tune", data, "--model", "lore"}).out.c_str() == Contains("--set bandwidth="));
    check_fails({"tune", data, "--model", "popular"}, 2, "no grid");
    check_fails({"tune", data, "--grid", "dim=8,0"}, 2, "from 1 to");
  }
}

}  // namespace poise
