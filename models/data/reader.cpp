// A file is read in blocks, and each block is cut at record ends and parsed by all threads.
#include "models/data/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <utility>

#include "models/data/row_parser.h"
#include "models/data/text_file.h"
#include "models/data/time_zone.h"
#include "runtime/error.h"
#include "runtime/interrupt.h"
#include "runtime/threads.h"
#include "runtime/trace.h"

namespace poise {
namespace {

constexpr size_t kBlockBytes = size_t{4} << 20;
constexpr int64_t kMostRows = 2'000'000'000;

struct ParsedFile {
  std::string path;
  Layout layout;
  std::vector<RowParser> parsers;
  std::string encoding;  // of the names that the parsers hold
};

void report_failures(RowParser& parser, const std::string& where, int64_t first_line, bool skip_bad_rows,
                     ReadReport& report) {
  for (const RowParser::Failure& failure : std::exchange(parser.failures, {})) {
    const std::string message = fmt::format("{} {}: {}", where, first_line + failure.line + 1, failure.cause);
    if (!skip_bad_rows) throw InputError(message);
    if (report.skipped.size() < RowParser::kMostFailuresShown) report.skipped.push_back(message);
  }
}

void parse_table(ParsedFile& file, ArrowArrayStream& stream, const ReadOptions& options, ReadReport& report) {
  ArrowTable table(stream);
  file.layout = detect_checkin_layout(table.header(), options.columns);
  file.encoding = "UTF-8";
  for (int thread = 0; thread < options.threads; ++thread)
    file.parsers.emplace_back(file.layout, options, Part::kTraining);
  for (int64_t done = 0; table.next_batch(); done += table.rows().size()) {
    throw_if_interrupted();
    const Span rows = table.rows();
    run_workers(options.threads, [&](Worker worker) {
      const Span share = worker.share(rows.size());
      file.parsers[worker.index].parse(table, {rows.begin + share.begin, rows.begin + share.end});
    });
    for (int worker = 0; worker < options.threads; ++worker) {
      report_failures(file.parsers[worker], file.path + ", row",
                      done + Worker{worker, options.threads}.share(rows.size()).begin, options.skip_bad_rows, report);
    }
  }
}

// Returns the number of lines.
int64_t parse_block(ParsedFile& file, std::string_view text, int64_t first_line, bool skip_bad_rows,
                    ReadReport& report) {
  throw_if_interrupted();
  const auto workers = static_cast<int>(std::min(file.parsers.size(), text.size() / (size_t{64} << 10) + 1));
  std::vector<std::string_view> pieces;
  for (int left = workers; left > 0; --left) {
    pieces.push_back(text.substr(
        0, left == 1 ? text.size() : whole_records(text.substr(0, text.size() / left), file.layout.dialect)));
    text.remove_prefix(pieces.back().size());
  }
  std::vector<int64_t> lines(workers);
  run_workers(workers,
              [&](Worker worker) { lines[worker.index] = file.parsers[worker.index].parse(pieces[worker.index]); });
  int64_t line = first_line;
  for (int worker = 0; worker < workers; ++worker) {
    report_failures(file.parsers[worker], file.path + ", line", line, skip_bad_rows, report);
    line += lines[worker];
  }
  return line - first_line;
}

Layout place_layout(std::string_view text) {
  Layout layout;
  try {
    layout = detect_layout(text, "user=none,time=none,date=none,offset=none", {kPlace});
  } catch (const InputError&) {
    throw InputError(
        "a table of places needs a header with a column such as place or venue_id, and lat and lon, or category");
  }
  if (layout.has(kLatitude) || layout.has(kCoordinates) || layout.has(kCategory)) return layout;
  throw InputError("it has neither coordinates (lat and lon) nor a category");
}

// Without a part it is the table of places.
void parse_file(ParsedFile& file, const ReadOptions& options, std::optional<Part> part, ReadReport& report) {
  TextFile source(file.path, options.encoding);
  if (file.path == "-") file.path = "standard input";
  std::string text;
  bool more = source.read(text, kBlockBytes);
  try {
    file.layout = part ? detect_checkin_layout(text, options.columns) : place_layout(text);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", file.path, error.what()));
  }
  file.encoding = options.encoding.empty() ? file.layout.encoding : "UTF-8";
  for (int thread = 0; thread < options.threads; ++thread)
    file.parsers.emplace_back(file.layout, options, part.value_or(Part::kTraining));
  text.erase(0, file.layout.data_start);
  for (int64_t line = file.layout.data_line;; more = source.read(text, kBlockBytes)) {
    const size_t whole = more ? whole_records(text, file.layout.dialect) : text.size();
    line += parse_block(file, std::string_view(text).substr(0, whole), line, options.skip_bad_rows, report);
    if (!more) return;
    text.erase(0, whole);
    if (text.size() > kLongestRecord) {
      throw InputError(fmt::format("{}, line {}: the row is longer than the limit of 1 MB; is a quote left open?",
                                   file.path, line + 1));
    }
    if (line > kMostRows) throw InputError(fmt::format("{} has more than the limit of {} rows", file.path, kMostRows));
  }
}

// Whether dates such as 03/04/2012 have the day first. The other dates of the file must settle it.
bool days_come_first(const ParsedFile& file, const std::string& choice) {
  const auto example = [&](Stamp::Order order) {
    for (const RowParser& parser : file.parsers) {
      if (!parser.date_examples[static_cast<int>(order)].empty())
        return in_quotes(parser.date_examples[static_cast<int>(order)]);
    }
    return std::string();
  };
  const std::string day_first = example(Stamp::Order::kDayFirst);
  const std::string month_first = example(Stamp::Order::kMonthFirst);
  const std::string either = example(Stamp::Order::kEither);
  if (!day_first.empty() && !month_first.empty()) {
    throw InputError(fmt::format("{} mixes dates with the day first, {}, and the month first, {}", file.path, day_first,
                                 month_first));
  }
  if (const std::string& against = choice == "dmy" ? month_first : day_first; !choice.empty() && !against.empty()) {
    throw InputError(fmt::format("{}: the date {} contradicts --dates {}", file.path, against, choice));
  }
  if (choice.empty() && day_first.empty() && month_first.empty() && !either.empty()) {
    throw InputError(
        fmt::format("{}: {} may have the day or the month first; give --dates dmy or --dates mdy", file.path, either));
  }
  return choice == "dmy" || !day_first.empty();
}

// Numbers the names of all parsers in byte order.
class NameIndex {
 public:
  NameIndex(const std::deque<ParsedFile>& files, Interner RowParser::* member) {
    std::vector<std::pair<std::string, int32_t*>> entries;
    for (const ParsedFile& file : files) {
      Decoder decoder(file.encoding);
      for (const RowParser& parser : file.parsers) {
        const Interner& own = parser.*member;
        std::vector<int32_t>& indices = indices_.emplace_back(own.size());
        for (int32_t index = 0; index < own.size(); ++index) {
          std::string_view bytes = own[index];
          std::optional<std::string> name = decoder.decode(bytes);
          if (!name || !bytes.empty()) {
            throw InputError(
                fmt::format("{} is not UTF-8 text; name its encoding, such as --encoding WINDOWS-1252", file.path));
          }
          entries.emplace_back(std::move(*name), &indices[index]);
        }
      }
    }
    std::ranges::sort(entries);
    for (auto& [name, index] : entries) {
      if (names.empty() || names.back() != name) names.push_back(std::move(name));
      *index = static_cast<int32_t>(names.size()) - 1;
    }
  }

  int32_t operator()(size_t parser, int32_t own_index) const { return indices_[parser][own_index]; }

  std::vector<std::string> names;

 private:
  std::deque<std::vector<int32_t>> indices_;
};

void settle_time(Row& row, bool day_first, const TimeZone& zone) {
  if (row.maybe_day_first && day_first) row.time = swap_day_and_month(row.time);
  if (row.offset == Row::kNoOffset && zone)
    row.offset = row.local ? zone.offset_at_local(row.time) : zone.offset_at(row.time);
  if (!row.local) return;
  if (row.offset == Row::kNoOffset) row.offset = 0;
  row.time -= row.offset * kMinute;
}

Rows join(std::deque<ParsedFile>& files, const ReadOptions& options, const TimeZone& zone, ReadReport& report) {
  NameIndex users(files, &RowParser::users);
  NameIndex places(files, &RowParser::places);
  NameIndex categories(files, &RowParser::categories);
  Rows rows;
  size_t first_parser = 0;
  for (ParsedFile& file : files) {
    const bool day_first = days_come_first(file, options.dates);
    std::atomic<int64_t> with_offset = 0;
    run_workers(options.threads, [&](Worker worker) {
      const size_t parser = first_parser + worker.index;
      for (std::vector<Row>& block : file.parsers[worker.index].blocks) {
        with_offset += std::ssize(block) - std::ranges::count(block, Row::kNoOffset, &Row::offset);
        for (Row& row : block) {
          row.user = users(parser, row.user);
          row.place = places(parser, row.place);
          row.category = categories(parser, row.category);
          settle_time(row, day_first, zone);
        }
      }
    });
    first_parser += file.parsers.size();
    size_t row_count = 0;
    for (RowParser& parser : file.parsers) {
      report.skipped_rows += parser.failure_count;
      report.rows_with_coordinates += parser.rows_with_coordinates;
      report.rows_with_swapped_coordinates += parser.rows_with_swapped_coordinates;
      for (std::vector<Row>& block : parser.blocks) row_count += rows.blocks.emplace_back(std::move(block)).size();
    }
    if (row_count == 0 && !report.skipped.empty())
      throw InputError("every row is malformed; " + report.skipped.front());
    if (row_count == 0)
      throw InputError(
          fmt::format("{} has a header but no {}", file.path, file.layout.has(kUser) ? "check-ins" : "places"));
    report.rows_timed_by_offset += with_offset;
    if (zone && file.layout.has(kTime)) report.rows_timed_by_zone += static_cast<int64_t>(row_count) - with_offset;
  }
  rows.users = std::move(users.names);
  rows.places = std::move(places.names);
  rows.categories = std::move(categories.names);
  return rows;
}

}  // namespace

Log read_log(const std::vector<InputFile>& files, const ReadOptions& options, ReadReport& report) {
  const TraceRange range("read_log");
  const TimeZone zone(options.timezone);
  std::deque<ParsedFile> parsed;
  for (const InputFile& file : files) {
    parsed.push_back({.path = file.path});
    file.table != nullptr ? parse_table(parsed.back(), *file.table, options, report)
                          : parse_file(parsed.back(), options, file.part, report);
    report.layouts.push_back(parsed.back().layout);
    if (parsed.back().layout.has(kTime) != parsed.front().layout.has(kTime)) {
      throw InputError(fmt::format("of {} and {}, only one has times", parsed.front().path, parsed.back().path));
    }
  }
  Rows rows = join(parsed, options, zone, report);
  rows.timed = report.layouts.front().has(kTime);
  std::optional<Rows> table;
  if (!options.places.empty()) {
    parsed.clear();
    parse_file(parsed.emplace_back(ParsedFile{.path = options.places}), options, std::nullopt, report);
    report.place_layout = parsed.back().layout;
    table = join(parsed, options, zone, report);
  }
  Log log = clean(std::move(rows), std::move(table), options.threads, report);
  if (report.places_not_in_table == log.place_count())
    throw InputError(
        fmt::format("{} lists none of the check-ins' places, such as {}", options.places, in_quotes(log.places[0].id)));
  return log;
}

}  // namespace poise
