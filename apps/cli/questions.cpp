#include "apps/cli/questions.h"

#include <fmt/core.h>

#include <utility>

#include "models/data/stamp.h"
#include "models/data/text_file.h"
#include "models/data/time_zone.h"
#include "runtime/error.h"

namespace poise {
namespace {

class Gatherer {
 public:
  Gatherer(const ReadOptions& options, const Log& log) : options_(options), log_(log), zone_(options.timezone) {}

  void add(std::string_view user_id, std::string_view time, bool named_utc = false) {
    const int32_t user = find_id(log_.users, user_id);
    result.user_ids.emplace_back(user_id);
    result.questions.push_back({user, time.empty() ? std::nullopt : std::optional(instant_of(time, user, named_utc))});
  }

  Questions result;

 private:
  // Without a zone, a time is the user's local time.
  Instant instant_of(std::string_view text, int32_t user, bool named_utc) const {
    std::optional<Stamp> stamp = parse_stamp(text);
    if (!stamp || (stamp->order == Stamp::Order::kEither && options_.dates.empty())) {
      throw InputError(fmt::format("{} is not a clear time; write it like 2012-04-03T18:00:09Z", in_quotes(text)));
    }
    if (stamp->order == Stamp::Order::kEither && options_.dates == "dmy")
      stamp->clock = swap_day_and_month(stamp->clock);
    if (stamp->zoned || named_utc || options_.stamps == "utc") return stamp->clock - stamp->offset * kMinute;
    if (zone_) return stamp->clock - zone_.offset_at_local(stamp->clock) * kMinute;
    if (user < 0 || log_.span_of(user).empty()) return stamp->clock;
    const std::span<const Checkin> checkins = log_.slice(log_.span_of(user));
    const auto later =
        std::ranges::find_if(checkins, [&](const Checkin& one) { return one.local_time() > stamp->clock; });
    return stamp->clock - (later == checkins.begin() ? later : later - 1)->offset * kMinute;
  }

  const ReadOptions& options_;
  const Log& log_;
  TimeZone zone_;
};

Layout layout_of_queries(std::string_view text) {
  Layout layout;
  try {
    layout = detect_layout(text, "", {kUser});
  } catch (const InputError&) {
    throw InputError("it needs a header with one column named user and, optionally, one named time");
  }
  if (layout.has(kOffset) || layout.has(kDate))
    throw InputError("write each query's date, time and zone in one column");
  return layout;
}

// Answering without the time would show the user's later check-ins to the model.
void refuse_unread_times(const Layout& layout, const std::vector<std::string_view>& fields) {
  for (size_t column = 0; !layout.has(kTime) && column < layout.header.size() && column < fields.size(); ++column) {
    if (std::cmp_equal(column, layout.columns[kUser]) || !parse_stamp(fields[column])) continue;
    throw InputError(fmt::format("column {} holds times; name it time", in_quotes(layout.header[column])));
  }
}

void read_queries(const Flags& flags, Gatherer& gatherer) {
  const std::string text = TextFile(flags.queries_file, flags.read.encoding).read_all();
  std::string where = flags.queries_file;
  try {
    const Layout layout = layout_of_queries(text);
    RecordSplitter splitter(std::string_view(text).substr(layout.data_start), layout.dialect);
    try {
      while (splitter.next()) {
        const std::vector<std::string_view>& fields = splitter.fields();
        if (!layout.is_data(fields)) continue;
        if (fields[layout.columns[kUser]].empty()) throw InputError("the user is blank");
        refuse_unread_times(layout, fields);
        const bool timed = layout.has(kTime) && !fields[layout.columns[kTime]].empty();
        gatherer.add(fields[layout.columns[kUser]], timed ? fields[layout.columns[kTime]] : flags.at,
                     timed && layout.time_is_named("utc"));
      }
    } catch (const InputError&) {
      where += fmt::format(", line {}", layout.data_line + splitter.line() + 1);
      throw;
    }
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", where, error.what()));
  }
}

}  // namespace

Questions gather_questions(const Flags& flags, const ReadOptions& options, const Log& log) {
  ReadOptions for_questions = options;
  for_questions.stamps = flags.read.stamps;  // what a model remembers is about its data
  Gatherer gatherer(for_questions, log);
  for (const std::string& user : flags.users.empty() && flags.queries_file.empty() ? log.users : flags.users)
    gatherer.add(user, flags.at);
  if (!flags.queries_file.empty()) read_queries(flags, gatherer);
  return std::move(gatherer.result);
}

}  // namespace poise
