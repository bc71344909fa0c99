#include "models/training/recommender.h"

#include <fmt/format.h>

#include <queue>
#include <set>
#include <utility>

#include "kernels/top_k/top_k.h"
#include "models/data/records.h"
#include "models/training/evaluator.h"

namespace poise {
namespace {

constexpr Instant kEndOfTime = std::numeric_limits<Instant>::max();

// When each place had enough visitors: always, if training showed that many, and otherwise once the log does.
std::vector<Instant> opening_times(const Census& census, const Log& log, int min_visitors) {
  std::vector<std::priority_queue<Instant>> earliest(log.places.size());
  std::vector<int32_t> last_visitor(log.places.size(), -1);
  for (int32_t user = 0; user < log.user_count(); ++user) {
    for (const Checkin& checkin : log.slice(log.span_of(user))) {
      if (census.visitors[checkin.place] >= min_visitors || std::exchange(last_visitor[checkin.place], user) == user)
        continue;
      earliest[checkin.place].push(checkin.time);
      if (std::ssize(earliest[checkin.place]) > min_visitors) earliest[checkin.place].pop();
    }
  }
  std::vector<Instant> times(log.places.size());
  for (size_t place = 0; place < times.size(); ++place) {
    times[place] = census.visitors[place] >= min_visitors        ? Census::kNever
                   : std::ssize(earliest[place]) == min_visitors ? earliest[place].top()
                                                                 : kEndOfTime;
  }
  return times;
}

std::vector<uint8_t> excluded_places(const Log& log, const RecommendOptions& options) {
  std::vector<std::string> wanted = options.candidates.value_or(std::vector<std::string>{});
  std::ranges::sort(wanted);
  std::vector<uint8_t> excluded;
  std::set<std::string_view> categories;
  for (const Place& place : log.places) {
    const bool unwanted = options.candidates && find_id(wanted, place.id) < 0;
    excluded.push_back(unwanted || std::ranges::count(options.excluded_categories, place.category) > 0 ? 1 : 0);
    if (!options.excluded_categories.empty() && !place.category.empty()) categories.insert(place.category);
  }
  // A mistyped category would exclude nothing, and nobody would notice.
  for (const std::string& name : options.excluded_categories) {
    if (categories.contains(name)) continue;
    throw InputError(fmt::format(
        "no place has the category {}; {}", in_quotes(name),
        categories.empty() ? "the places have none" : fmt::format("choose from {}", fmt::join(categories, ", "))));
  }
  return excluded;
}

}  // namespace

struct Recommender::Tile {
  std::vector<Instant> times;
  std::vector<int> offsets;
  std::vector<Point> centres;
};

Recommender::Recommender(Stream& stream, const TrainedModel& trained, const Log& log, RecommendOptions options)
    : stream_(stream),
      trained_(trained),
      log_(log),
      options_(std::move(options)),
      top_(std::min(options_.top, log.place_count())),
      scorer_(stream, trained, log, options_.timezone, log.place_count()),
      opens_at_(stream, opening_times(trained.census, log, options_.min_visitors)),
      excluded_(stream, excluded_places(log, options_)) {
  if (options_.explain && trained.model->reasons().empty()) {
    throw InputError(fmt::format("the scores of {} have no parts to explain; those of habit do", trained.card.model));
  }
  if (!options_.within_km) return;
  const std::vector<Point> points = trained.census.points();
  if (std::ranges::count(points, 0, &Point::known) == std::ssize(points))
    throw InputError("--within needs places with coordinates, and there are none");
  locations_ = {stream, points};
}

void Recommender::answer(std::span<const Question> questions, const Deliver& deliver) {
  const TraceRange range("recommend");
  for (size_t next = 0; next < questions.size();) {
    const size_t first = next;
    Tile tile;
    scorer_.begin_tile();
    for (; next < questions.size() && !scorer_.full(); ++next) add(questions[next], tile);
    const std::vector<ScoredPlace> lists = select(tile);
    const std::vector<float> reasons = options_.explain ? explain(lists) : std::vector<float>{};
    const size_t per_list = reasons.size() / (next - first);
    for (size_t row = 0; row < next - first; ++row) {
      const auto list = std::span(lists).subspan(row * top_, top_);
      deliver({first + row,
               tile.offsets[row],
               {list.begin(), std::ranges::find(list, -1, &ScoredPlace::place)},
               std::span(reasons).subspan(row * per_list, per_list),
               !options_.within_km || tile.centres[row].known > 0});
    }
  }
}

void Recommender::add(const Question& question, Tile& tile) {
  tile.times.push_back(question.time.value_or(kEndOfTime));
  const Span history = question.user < 0 ? Span{} : log_.before(log_.span_of(question.user), tile.times.back());
  tile.offsets.push_back(question.time ? scorer_.offset_at(*question.time, history) : 0);
  Location centre = question.near;
  for (int64_t at = history.end - 1; options_.within_km && !centre.known() && at >= history.begin; --at)
    centre = log_.places[log_.checkins[at].place].location;
  tile.centres.push_back(centre.point());
  scorer_.look_at(question.user, history, trained_.card.query_time ? question.time : std::nullopt,
                  question.near.known() ? std::optional(question.near.point()) : std::nullopt);
  scorer_.add_row();
}

std::vector<ScoredPlace> Recommender::select(const Tile& tile) {
  const Arena::Scope scope(stream_.arena());
  const int64_t rows = scorer_.rows();
  const Scorer::Scored scored = scorer_.score();
  const View<ScoredPlace> best = stream_.scratch<ScoredPlace>(rows * top_);
  const View<int32_t> faults = stream_.scratch<int32_t>(rows);
  const double half_angle = options_.within_km.value_or(0) / kEarthRadiusKm / 2;
  const double chord = half_angle < std::numbers::pi / 2 ? 2 * std::sin(half_angle) : HUGE_VAL;
  stream_.run(TopK{scored.tile.scores,
                   scored.visited,
                   stream_.stage(tile.times),
                   opens_at_.view(),
                   options_.new_only,
                   {best.data, rows, top_, top_},
                   faults,
                   {excluded_.view().data, locations_.view().data, stream_.stage(tile.centres).data,
                    static_cast<float>(chord * chord)}});
  if (std::ranges::count(stream_.download(faults), 0) != rows) throw NotFinite();
  return stream_.download(best);
}

// A reason's part is what the score loses when the model is run without it.
std::vector<float> Recommender::explain(const std::vector<ScoredPlace>& lists) {
  const Arena::Scope scope(stream_.arena());
  std::vector<int32_t> places(lists.size());
  std::ranges::transform(lists, places.begin(), [](ScoredPlace entry) { return std::max(entry.place, 0); });
  const Matrix<const int32_t> candidates{stream_.stage(places).data, scorer_.rows(), top_, top_};
  const size_t count = trained_.model->reasons().size();
  std::vector<float> parts(lists.size() * count);
  const auto score = [&](std::optional<size_t> muted) {
    const Arena::Scope score_scope(stream_.arena());
    const Matrix<float> scores = scorer_.score(candidates, muted).tile.scores;
    return stream_.download(View<float>{scores.data, scores.rows * scores.stride});
  };
  const std::vector<float> whole = score(std::nullopt);
  for (size_t reason = 0; reason < count; ++reason) {
    const std::vector<float> without = score(reason);
    for (size_t index = 0; index < lists.size(); ++index) {
      const size_t cell = index / top_ * padded(top_) + index % top_;
      parts[index * count + reason] = whole[cell] - without[cell];
    }
  }
  return parts;
}

}  // namespace poise
