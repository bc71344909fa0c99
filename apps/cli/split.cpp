#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "apps/cli/inputs.h"
#include "apps/cli/results.h"
#include "models/comparison/external.h"
#include "models/data/stamp.h"
#include "models/training/scorer.h"

namespace poise {
namespace {

constexpr const char* kPartNames[] = {"train", "validation", "test"};

std::string place_cells(const Place& place) {
  return fmt::format("{},{},{}", degrees(place.location.latitude), degrees(place.location.longitude),
                     csv_cell(place.category));
}

// `position` counts a user's check-ins over all three parts, from 0.
void write_part(OutputFile& file, const Log& log, Part part) {
  file.write("user,place,time,lat,lon,category,position\n");
  for (int32_t user = 0; user < log.user_count(); ++user) {
    const Span span = log.span_of(user);
    for (int64_t at = span.begin; at < span.end; ++at) {
      const Checkin& checkin = log.checkins[at];
      if (checkin.part != part) continue;
      const Place& place = log.places[checkin.place];
      file.write(fmt::format("{},{},{},{},{}\n", csv_cell(log.users[user]), csv_cell(place.id),
                             format_time(checkin.time, checkin.offset), place_cells(place), at - span.begin));
    }
  }
}

template <class Body>
void for_queries(const Split& split, const Body& body) {
  for (size_t index = 0; index < split.test.size(); ++index) body(test_query_number(index), split.test[index]);
  for (size_t index = 0; index < split.validation.size(); ++index)
    body(validation_query_number(split, index), split.validation[index]);
}

void write_queries(OutputFile& file, const Split& split, const ModelCard& card) {
  const Log& log = split.log;
  const TimeZone zone(card.timezone);
  file.write("query,part,user,time,history_begin,history_end,answer\n");
  for_queries(split, [&](size_t number, const Query& query) {
    const Checkin& answer = log.checkins[query.answer];
    const int64_t first = log.offsets[query.user];
    file.write(fmt::format(
        "{},{},{},{},{},{},{}\n", number, kPartNames[static_cast<int>(answer.part)], csv_cell(log.users[query.user]),
        card.query_time ? format_time(answer.time, query_offset(log, zone, answer.time, query.history)) : "",
        query.history.begin - first, query.history.end - first, csv_cell(log.places[answer.place].id)));
  });
}

// In the order of IDs, so that nothing marks the answer.
void write_candidates(OutputFile& file, const Split& split, const Rivals& rivals) {
  file.write("query,place\n");
  for_queries(split, [&](size_t number, const Query& query) {
    std::vector<int32_t> places(rivals.of(query.user).begin(), rivals.of(query.user).end());
    places.push_back(split.log.checkins[query.answer].place);
    std::ranges::sort(places);
    for (const int32_t place : places) file.write(fmt::format("{},{}\n", number, csv_cell(split.log.places[place].id)));
  });
}

}  // namespace

void split_command(const Invocation& call) {
  const Flags& flags = call.flags;
  ModelCard card;
  apply_flags(flags, card);
  const std::filesystem::path folder = flags.out;
  const std::vector<std::string> all_names{"train.csv",  "validation.csv", "test.csv",
                                           "places.csv", "queries.csv",    "candidates.csv"};
  std::error_code status;
  if (std::filesystem::create_directories(folder, status); status)
    throw InputError(fmt::format("cannot make the folder {}: {}", flags.out, status.message()));
  for (const std::string& name : all_names) check_output(flags, folder / name);
  const Split split = read_split(call, card);
  const Rivals rivals(split.log, find_protocol(card.protocol).rivals, card.split_seed, flags.read.threads);

  // None takes its place until all are written.
  std::deque<OutputFile> files;
  const auto next_file = [&]() -> OutputFile& { return files.emplace_back(folder / all_names[files.size()]); };
  for (const Part part : {Part::kTraining, Part::kValidation, Part::kTest}) write_part(next_file(), split.log, part);
  next_file().write("place,lat,lon,category\n");
  for (const Place& place : split.log.places)
    files.back().write(fmt::format("{},{}\n", csv_cell(place.id), place_cells(place)));
  write_queries(next_file(), split, card);
  // Without rivals it is left with its header, so that one from another split cannot stay.
  rivals.count() > 0 ? write_candidates(next_file(), split, rivals) : next_file().write("query,place\n");
  for (OutputFile& file : files) file.commit();
  call.note(fmt::format("wrote {} to {}: {}", fmt::join(all_names, ", "), flags.out, metrics_heading(card)));
  if (flags.json)
    call.console.out << json_text(
        {{"protocol", card.protocol}, {"data", DataCounts(split).json()}, {"files", all_names}});
}

}  // namespace poise
