#include "kernels/selftest/selftest.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <charconv>

#include "apps/cli/inputs.h"
#include "apps/cli/text.h"
#include "runtime/error.h"

namespace poise {
namespace {

std::vector<CaseSizes> chosen_sizes(const std::vector<std::string>& assignments) {
  std::vector<CaseSizes> cases = default_case_sizes();
  if (assignments.empty()) return cases;
  CaseSizes sizes = cases[1];
  for (const std::string_view assignment : assignments) {
    const size_t equals = std::min(assignment.find('='), assignment.size());
    const std::string_view digits = assignment.substr(std::min(equals + 1, assignment.size()));
    int value = 0;
    const bool whole =
        std::from_chars(digits.data(), digits.data() + digits.size(), value).ptr == digits.data() + digits.size();
    sizes.set(assignment.substr(0, equals), whole ? value : 0);
  }
  return {sizes};
}

struct Worst {
  Finding finding;
  std::string sizes;
};

// Each check of an op, at the size where it did worst.
std::vector<Worst> check_all_sizes(Stream& stream, const std::string& op, const std::vector<CaseSizes>& cases,
                                   uint64_t seed) {
  std::vector<Worst> worst;
  for (const CaseSizes& sizes : cases) {
    for (const Finding& finding : check_op(stream, op, sizes, seed)) {
      const auto known = std::ranges::find(worst, finding.what, [](const Worst& one) { return one.finding.what; });
      if (known == worst.end()) {
        worst.push_back({finding, sizes.text()});
      } else if (known->finding.passed() && !(finding.error <= known->finding.error)) {
        *known = {finding, sizes.text()};
      }
    }
  }
  return worst;
}

}  // namespace

void selftest_command(const Invocation& call) {
  const Flags& flags = call.flags;
  if (flags.list) {
    call.console.out << (flags.json ? json_text({{"ops", op_names()}})
                                    : fmt::format("{}\n", fmt::join(op_names(), "\n")));
    return;
  }
  const std::vector<CaseSizes> cases = chosen_sizes(flags.sizes);
  const std::unique_ptr<Stream> stream = open_stream(call);
  std::vector<std::vector<std::string>> rows{{"op", "check", "error", "tolerance", "result"}};
  Json checks = Json::array();
  int failures = 0;
  for (const std::string& op : flags.ops.empty() ? op_names() : flags.ops) {
    for (const auto& [finding, sizes] : check_all_sizes(*stream, op, cases, flags.seed)) {
      failures += finding.passed() ? 0 : 1;
      rows.push_back({op, finding.what, fmt::format("{:.2g}", finding.error), fmt::format("{:.2g}", finding.tolerance),
                      finding.passed() ? "ok" : "FAILED at " + sizes});
      checks.push_back({{"op", op},
                        {"check", finding.what},
                        {"error", finding.error},
                        {"tolerance", finding.tolerance},
                        {"passed", finding.passed()},
                        {"sizes", sizes}});
    }
  }
  call.console.out << (flags.json
                           ? json_text(
                                 {{"device", stream->device().name()}, {"passed", failures == 0}, {"checks", checks}})
                           : table_text(rows, "llrrl"));
  if (failures > 0) throw Error(fmt::format("{} of {} checks failed", failures, checks.size()));
}

}  // namespace poise
