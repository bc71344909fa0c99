#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "apps/cli/inputs.h"
#include "apps/cli/results.h"
#include "models/catalogue.h"
#include "models/data/stamp.h"
#include "models/training/model_file.h"

namespace poise {
namespace {

Json describe_model(const std::string& path) {
  const ModelFile file(path, catalogue());
  const Census& census = file.census();
  Json json = to_json(file.card());
  json["users"] = census.users.size();
  json["places"] = census.places.size();
  json["trained_until"] = format_time(std::ranges::max(census.last_times), 0);
  json["epochs"] = file.card().curve.size();
  return json;
}

Json describe_layout(const Layout& layout) {
  Json columns;
  for (int index = 0; index < kRoleCount; ++index) {
    const auto role = static_cast<Role>(index);
    if (layout.has(role)) columns[std::string(role_name(role))] = layout.column_name(role);
  }
  const char separator = layout.dialect.separator;
  return {{"layout", layout.name},
          {"separator", separator == '\t'  ? "tab"
                        : separator == ' ' ? "space"
                                           : std::string(1, separator)},
          {"columns", columns}};
}

Json describe_data(const Invocation& call) {
  ModelCard card;
  apply_flags(call.flags, card);
  ReadReport report;
  Log log = read_checkins(call, card, report);
  const auto [first, last] = std::ranges::minmax(log.checkins, {}, &Checkin::time);
  Json read = describe_layout(report.layouts.front());
  read.update({{"rows", report.rows},
               {"duplicates", report.duplicates},
               {"checkins", log.checkins.size()},
               {"users", log.users.size()},
               {"places", log.places.size()},
               {"rows_without_location", report.rows_without_location},
               {"places_without_location",
                std::ranges::count_if(log.places, [](const Place& place) { return !place.location.known(); })},
               {"local_times_from_longitude", report.rows_timed_by_longitude},
               {"first", format_time(first.time, first.offset)},
               {"last", format_time(last.time, last.offset)}});
  const auto [checkins, users, places] = std::tuple(log.checkins.size(), log.users.size(), log.places.size());
  const DataCounts kept(split_checkins(call.flags, card, std::move(log)));
  return {{"read", read},
          {"protocol", card.protocol},
          {"dropped",
           {{"checkins", checkins - kept.checkins}, {"users", users - kept.users}, {"places", places - kept.places}}},
          {"data", kept.json()}};
}

// One row per value, indented under the name of its object.
// NOLINTNEXTLINE(misc-no-recursion)
void add_rows(const Json& json, const std::string& indent, std::vector<std::vector<std::string>>& rows) {
  for (const auto& [key, value] : json.items()) {
    if (value.is_array()) continue;
    rows.push_back({indent + key, value.is_object()   ? ""
                                  : value.is_string() ? value.get<std::string>()
                                                      : value.dump()});
    if (value.is_object()) add_rows(value, indent + "  ", rows);
  }
}

}  // namespace

void inspect_command(const Invocation& call) {
  const Json json = Safetensors::has_signature(call.flags.data) ? describe_model(call.flags.data) : describe_data(call);
  std::vector<std::vector<std::string>> rows;
  add_rows(json, "", rows);
  call.console.out << (call.flags.json ? json_text(json) : table_text(rows, "ll"));
}

}  // namespace poise
