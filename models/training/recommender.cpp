#include "models/training/recommender.h"

#include <queue>
#include <utility>

#include "kernels/top_k/top_k.h"
#include "models/training/evaluator.h"
#include "models/training/scorer.h"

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

}  // namespace

void recommend(Stream& stream, const TrainedModel& trained, const Log& log, std::span<const Question> questions,
               const RecommendOptions& options, const std::function<void(const Recommendation&)>& deliver) {
  const TraceRange range("recommend");
  const Tensor<Instant> opens_at(stream, opening_times(trained.census, log, options.min_visitors));
  const int top = std::min(options.top, log.place_count());
  Scorer scorer(stream, trained, log, options.timezone, log.place_count());
  for (size_t next = 0; next < questions.size();) {
    const size_t first = next;
    std::vector<Instant> times;
    std::vector<int> offsets;
    for (; next < questions.size() && !scorer.full(); ++next) {
      const Question& question = questions[next];
      times.push_back(question.time.value_or(kEndOfTime));
      const Span history = question.user < 0 ? Span{} : log.before(log.span_of(question.user), times.back());
      offsets.push_back(question.time ? scorer.offset_at(*question.time, history) : 0);
      scorer.look_at(question.user, history, trained.card.query_time ? question.time : std::nullopt);
      scorer.add_row();
    }

    const Arena::Scope scope(stream.arena());
    const int64_t rows = scorer.rows();
    const Scorer::Scored scored = scorer.score();
    const View<ScoredPlace> best = stream.scratch<ScoredPlace>(rows * top);
    const View<int32_t> faults = stream.scratch<int32_t>(rows);
    stream.run(TopK{scored.tile.scores,
                    scored.visited,
                    stream.stage(times),
                    opens_at.view(),
                    options.new_only,
                    {best.data, rows, top, top},
                    faults});
    if (std::ranges::count(stream.download(faults), 0) != rows) throw NotFinite();
    const std::vector<ScoredPlace> lists = stream.download(best);
    for (int64_t row = 0; row < rows; ++row) {
      const auto list = std::span(lists).subspan(row * top, top);
      deliver({first + row, offsets[row], {list.begin(), std::ranges::find(list, -1, &ScoredPlace::place)}});
    }
  }
}

}  // namespace poise
