#include "models/baselines/counts.h"

#include <bit>
#include <numeric>

#include "kernels/count_scores/count_scores.h"

namespace poise {
namespace {

class CountModel final : public Model {
 public:
  CountModel(Stream& stream, const std::vector<float>& priors, bool counts_visits)
      : stream_(stream), priors_(stream, priors), counts_visits_(counts_visits) {}

  Reads reads() const override { return counts_visits_ ? Reads::kCheckins : Reads::kDistinctPlaces; }
  std::unique_ptr<Learner> make_learner(const Log& /*training*/, const Task& /*task*/) override { return nullptr; }

  void score(const ScoreRequest& request) override {
    std::vector<int32_t> rows(request.contexts.size());
    std::iota(rows.begin(), rows.end(), 0);
    stream_.run(CountScores{stream_.stage(rows), priors_.view(), request.staged_visited,
                            counts_visits_ ? stream_.stage(request.visit_counts).data : nullptr, request.tile});
  }

 private:
  Stream& stream_;
  Tensor<float> priors_;
  bool counts_visits_;
};

}  // namespace

// Only the order of the counts is kept, in as few bits as it needs, so that adding a number of visits rounds nothing
// away. With the 4,096 different counts of a very large log, that holds up to 4,096 visits to one place.
std::vector<float> popularity_priors(const Census& census) {
  std::vector<int32_t> levels = census.checkins;
  std::ranges::sort(levels);
  levels.erase(std::ranges::unique(levels).begin(), levels.end());
  std::vector<float> priors;
  priors.reserve(census.checkins.size());
  for (const int32_t count : census.checkins) {
    priors.push_back(static_cast<float>(std::ranges::lower_bound(levels, count) - levels.begin()) /
                     static_cast<float>(std::bit_ceil(levels.size())));
  }
  return priors;
}

ModelKind frequent_kind() {
  return {"frequent",
          "the user's own visits to a place, then everyone's",
          {},
          [](Stream& stream, const Census& census, const Settings& /*settings*/) -> std::unique_ptr<Model> {
            return std::make_unique<CountModel>(stream, popularity_priors(census), true);
          },
          false};
}

ModelKind popular_kind() {
  return {"popular",
          "a place's check-ins in the training part",
          {},
          [](Stream& stream, const Census& census, const Settings& /*settings*/) -> std::unique_ptr<Model> {
            return std::make_unique<CountModel>(
                stream, std::vector<float>(census.checkins.begin(), census.checkins.end()), false);
          },
          false};
}

}  // namespace poise
