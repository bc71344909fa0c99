#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "apps/cli/inputs.h"
#include "apps/cli/questions.h"
#include "apps/cli/text.h"
#include "models/catalogue.h"
#include "models/data/stamp.h"
#include "models/training/model_file.h"

namespace poise {
namespace {

std::string degrees(double value) { return std::isnan(value) ? "" : fmt::to_string(value); }

// CSV is written as it comes; a table or JSON is gathered first.
class Listing {
 public:
  Listing(const Invocation& call, const Log& log)
      : log_(log),
        output_(call.console.out, call.flags.out),
        form_(call.flags.json                                          ? Form::kJson
              : call.console.out_is_terminal && call.flags.out.empty() ? Form::kTable
                                                                       : Form::kCsv),
        rows_{{"user", "time", "rank", "place", "score", "lat", "lon", "category"}},
        csv_places_(log.places.size()) {
    if (form_ == Form::kCsv) output_.write(fmt::format("{}\n", fmt::join(rows_[0], ",")));
  }

  void add(const std::string& user, const std::string& time, std::span<const ScoredPlace> list) {
    const std::string csv_query = csv_cell(user) + ',' + time;
    fmt::memory_buffer csv;
    for (size_t rank = 1; rank <= list.size(); ++rank) {
      const ScoredPlace entry = list[rank - 1];
      const Place& place = log_.places[entry.place];
      const Location& at = place.location;
      if (form_ == Form::kCsv) {
        auto& [id, details] = csv_places_[entry.place];
        if (id.empty())
          std::tie(id, details) =
              std::pair(csv_cell(place.id),
                        fmt::format("{},{},{}", degrees(at.latitude), degrees(at.longitude), csv_cell(place.category)));
        fmt::format_to(fmt::appender(csv), "{},{},{},{},{}\n", csv_query, rank, id, entry.score, details);
      } else if (form_ == Form::kTable) {
        const auto rounded = [&](double value) { return at.known() ? fmt::format("{:.5f}", value) : ""; };
        rows_.push_back({user, time, fmt::to_string(rank), place.id, fmt::format("{:.4g}", entry.score),
                         rounded(at.latitude), rounded(at.longitude), place.category});
      } else {
        json_.push_back({{"user", user},
                         {"time", time.empty() ? Json() : Json(time)},
                         {"rank", rank},
                         {"place", place.id},
                         {"score", entry.score},
                         {"lat", at.latitude},
                         {"lon", at.longitude},
                         {"category", place.category}});
      }
    }
    output_.write({csv.data(), csv.size()});
  }

  void finish() {
    if (form_ == Form::kTable) output_.write(table_text(rows_, "llrlrrrl"));
    if (form_ == Form::kJson) output_.write(json_text({{"recommendations", std::move(json_)}}));
    output_.finish();
  }

 private:
  enum class Form : uint8_t { kCsv, kTable, kJson };

  const Log& log_;
  Output output_;
  Form form_;
  std::vector<std::vector<std::string>> rows_;
  Json json_ = Json::array();
  std::vector<std::pair<std::string, std::string>> csv_places_;  // the cells before and after the score, made once
};

// Places that the model's protocol filtered out stay out, as in evaluation, until the data lets them pass. Their
// visitors stay in.
void drop_filtered_places(Log& log, const ModelFile& file) {
  if (file.census().dropped_places.empty()) return;
  Log filtered = log;
  apply_protocol(filtered, find_protocol(file.card().protocol));
  const std::vector<int32_t> passing = filtered.checkins_per_place();
  std::vector<bool> dropped(log.places.size());
  for (int32_t place = 0; place < log.place_count(); ++place) {
    dropped[place] = passing[place] == 0 && find_id(file.census().dropped_places, log.places[place].id) >= 0;
  }
  log.keep_checkins([&](int32_t /*user*/, int64_t index) { return !dropped[log.checkins[index].place]; });
  log.drop_unused_places();
}

void note_unknowns(const Invocation& call, const Census& census, const Questions& asked) {
  std::set<std::string_view> without_history;
  std::set<std::string_view> new_to_model;
  for (size_t index = 0; index < asked.questions.size(); ++index) {
    const std::string& id = asked.user_ids[index];
    if (asked.questions[index].user < 0) {
      without_history.insert(id);
    } else if (find_id(census.users, id) < 0) {
      new_to_model.insert(id);
    }
  }
  if (!without_history.empty()) {
    call.note(fmt::format("note: unknown users, who are not in {} and are answered without a history: {} (such as {})",
                          call.flags.data, without_history.size(), in_quotes(*without_history.begin())));
  }
  if (!new_to_model.empty()) {
    call.note(fmt::format("note: users unknown to the model, who are answered from their histories: {}",
                          new_to_model.size()));
  }
  if (const int64_t places = std::ranges::count(census.is_new, true); places > 0) {
    call.note(fmt::format("note: places unknown to the model: {}", places));
  }
}

}  // namespace

void recommend_command(const Invocation& call) {
  const Flags& flags = call.flags;
  const ModelFile file(flags.model_file, catalogue());
  ModelCard card = file.card();
  apply_flags(flags, card);
  check_output(flags, flags.out);
  ReadReport report;
  Log log = read_checkins(call, card, report);
  const Questions asked = gather_questions(flags, read_options(flags, card), log);
  drop_filtered_places(log, file);

  const std::unique_ptr<Stream> stream = open_stream(call);
  const TrainedModel trained = file.open(*stream, log);
  note_unknowns(call, trained.census, asked);
  Listing listing(call, log);
  int64_t short_lists = 0;
  recommend(*stream, trained, log, asked.questions, {flags.top, card.new_only, flags.min_visitors, card.timezone},
            [&](const Recommendation& answer) {
              short_lists += std::ssize(answer.places) < std::min(flags.top, log.place_count()) ? 1 : 0;
              const std::optional<Instant> time = asked.questions[answer.question].time;
              listing.add(asked.user_ids[answer.question], time ? format_time(*time, answer.offset) : "",
                          answer.places);
            });
  listing.finish();
  if (short_lists > 0) {
    call.note(fmt::format("note: lists left short by --min-visitors {}{}: {}", flags.min_visitors,
                          card.new_only ? " and --new-only" : "", short_lists));
  }
}

}  // namespace poise
