#include "apps/cli/recommending.h"

#include <fmt/format.h>

#include <set>

#include "apps/cli/inputs.h"
#include "apps/cli/questions.h"
#include "models/catalogue.h"
#include "models/data/stamp.h"
#include "models/training/model_file.h"
#include "runtime/error.h"

namespace poise {
namespace {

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

void note_unknowns(const Invocation& call, const TrainedModel& trained, const Questions& asked) {
  const Census& census = trained.census;
  std::set<std::string_view> without_history;
  std::set<std::string_view> new_to_model;
  for (size_t index = 0; index < asked.questions.size(); ++index) {
    const std::string& id = asked.user_ids[index];
    if (asked.questions[index].user < 0) {
      without_history.insert(id);
    } else if (const int32_t user = find_id(census.users, id); user < 0 || census.last_times[user] == Census::kNever) {
      new_to_model.insert(id);
    }
  }
  if (!without_history.empty()) {
    call.note(fmt::format("note: unknown users, who are not in {} and are answered without a history: {} (such as {})",
                          call.flags.data_name(), without_history.size(), in_quotes(*without_history.begin())));
  }
  if (!new_to_model.empty()) {
    call.note(fmt::format("note: users unknown to the model, who are answered {}: {}",
                          find_model(trained.card.model).needs_user ? "by popularity" : "from their histories",
                          new_to_model.size()));
  }
}

std::vector<std::string> known_candidates(const Invocation& call, const Log& log) {
  std::vector<std::string> ids = read_candidates(call.flags);
  const auto is_unknown = [&](const std::string& id) {
    return !std::ranges::binary_search(log.places, id, {}, &Place::id);
  };
  const int64_t unknown = std::ranges::count_if(ids, is_unknown);
  if (unknown == std::ssize(ids))
    throw InputError(fmt::format("{} names no place of the model or the data", call.flags.candidates_file));
  if (unknown > 0)
    call.note(fmt::format("note: candidates that are no known place: {} (such as {})", unknown,
                          in_quotes(*std::ranges::find_if(ids, is_unknown))));
  return ids;
}

std::string filters_of(const RecommendOptions& options) {
  std::vector<std::string> names;
  if (options.min_visitors > 0) names.push_back(fmt::format("--min-visitors {}", options.min_visitors));
  if (options.new_only) names.emplace_back("--new-only");
  if (options.within_km) names.emplace_back("--within");
  if (options.candidates) names.emplace_back("--candidates");
  if (!options.excluded_categories.empty()) names.emplace_back("--exclude-category");
  return fmt::format("{}", fmt::join(names, " and "));
}

}  // namespace

Recommending::Recommending(const Invocation& call) {
  const Flags& flags = call.flags;
  const std::shared_ptr<const ModelFile> file = model_file_of(call);
  ModelCard card = file->card();
  apply_flags(flags, card);
  read_options_ = read_options(flags, card);
  ReadReport report;
  log_ = read_checkins(call, card, report);
  drop_filtered_places(log_, *file);
  stream_ = open_stream(call);
  trained_ = file->open(*stream_, log_);
  if (const int64_t places = std::ranges::count(trained_.census.is_new, true); places > 0)
    call.note(fmt::format("note: places unknown to the model: {}", places));
  options_ = {flags.top.value_or(options_.top), card.new_only, flags.min_visitors, card.timezone, flags.within_km, {},
              flags.excluded_categories,        flags.explain};
  if (!flags.candidates_file.empty()) options_.candidates = known_candidates(call, log_);
  recommender_ = std::make_unique<Recommender>(*stream_, trained_, log_, options_);
  if (flags.explain) reasons_ = trained_.model->reasons();
}

void Recommending::answer(const Invocation& call, const Deliver& deliver) {
  const Questions asked = gather_questions(call.flags, read_options_, log_);
  note_unknowns(call, trained_, asked);
  int64_t short_lists = 0;
  int64_t unlocated = 0;
  recommender_->answer(asked.questions, [&](const Recommendation& list) {
    short_lists += std::ssize(list.places) < std::min(options_.top, log_.place_count()) ? 1 : 0;
    unlocated += list.located ? 0 : 1;
    const std::optional<Instant> time = asked.questions[list.question].time;
    deliver(asked.user_ids[list.question], time ? format_time(*time, list.offset) : "", list);
  });
  if (short_lists > unlocated)
    call.note(fmt::format("note: lists left short by {}: {}", filters_of(options_), short_lists - unlocated));
  if (unlocated > 0)
    call.note(fmt::format("note: lists left empty because --within has no location to start from; give --near: {}",
                          unlocated));
}

}  // namespace poise
