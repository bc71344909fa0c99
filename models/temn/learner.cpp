#include "models/temn/learner.h"

#include "kernels/geo_loss/geo_loss.h"
#include "kernels/history_mean/history_mean.h"
#include "kernels/memory_loss/memory_loss.h"
#include "kernels/topic_loss/topic_loss.h"
#include "models/topics/topic_sampler.h"
#include "models/training/pair_learner.h"
#include "runtime/error.h"

namespace poise {
namespace {

class TemnLearner final : public PairLearner {
 public:
  TemnLearner(Stream& stream, TemnWeights& weights, const Settings& settings, const Log& training, const Groups& groups,
              uint64_t seed)
      : PairLearner(stream, settings, training, groups, seed) {
    Random random({seed, Purpose::kWeights});
    initialise(weights.places, 0.1, random);
    initialise(weights.keys, 1, random);
    initialise(weights.memory, 0.1, random);
    initialise(weights.topic_weights, 1, random);
    memory_ = {.places = weights.places.matrix(),
               .keys = weights.keys.matrix(),
               .memory = weights.memory.matrix(),
               .hinge = {settings.number("margin"), share_of_negative()},
               .shared_relation = settings.text("relation") == "positive",
               .place_gradients = optimiser().train(weights.places.matrix(), true),
               .key_gradients = optimiser().train(weights.keys.matrix()),
               .memory_gradients = optimiser().train(weights.memory.matrix())};
    if (settings.number("topic_loss") > 0) prepare_topics(weights, settings, training, groups, seed);
    if (settings.has("geo_loss") && settings.number("geo_loss") > 0) prepare_geography(weights, settings, groups);
  }

 private:
  void learn(const Batch& batch) override {
    const auto& [rows, histories, pairs, losses] = batch;
    const Matrix<float> means = stream().scratch<float>(rows.size(), memory_.places.columns);
    const Matrix<float> mean_gradients = stream().scratch<float>(rows.size(), memory_.places.columns);
    stream().run(HistoryMean{memory_.places, histories, true, means});
    memory_.pairs = pairs;
    memory_.means = means;
    memory_.losses = losses;
    memory_.mean_gradients = mean_gradients;
    stream().run(memory_);
    if (topics_) {
      topics_->users = pairs.users;
      topics_->scales = topic_scales_.view().slice(rows);
      topics_->means = means;
      topics_->losses = losses;
      topics_->mean_gradients = mean_gradients;
      stream().run(*topics_);
    }
    if (geography_) {
      geography_->pairs = pairs;
      geography_->centres = centres_.view().slice(rows);
      geography_->losses = losses;
      stream().run(*geography_);
    }
    stream().run(HistoryMeanBackward{histories, mean_gradients, memory_.place_gradients});
  }

  void prepare_topics(TemnWeights& weights, const Settings& settings, const Log& training, const Groups& groups,
                      uint64_t seed) {
    const TopicSettings topic_settings(settings);
    TopicSampler sampler(stream(), make_documents(training, topic_settings), topic_settings, seed);
    sampler.run();
    user_topics_ = {stream(), training.user_count(), topic_settings.topics};
    user_topics_.upload(sampler.estimates().topic_given_user);

    std::vector<float> scales(groups.users.size(), settings.number("topic_loss"));
    if (settings.text("topic_loss_per") == "user") {
      std::vector<int32_t> positives(training.users.size());
      for (const int32_t user : groups.users) ++positives[user];
      for (size_t row = 0; row < scales.size(); ++row) scales[row] /= static_cast<float>(positives[groups.users[row]]);
    }
    topic_scales_ = {stream(), scales};
    topics_ = {.targets = user_topics_.matrix(),
               .weights = weights.topic_weights.matrix(),
               .bias = weights.topic_bias.matrix(),
               .weight_gradients = optimiser().train(weights.topic_weights.matrix()),
               .bias_gradients = optimiser().train(weights.topic_bias.matrix())};
  }

  // A positive is left out of its own centre, as it is out of its own mean.
  void prepare_geography(TemnWeights& weights, const Settings& settings, const Groups& groups) {
    std::vector<Point> centres;
    centres.reserve(groups.users.size());
    double distance_sum = 0;
    int64_t distance_count = 0;
    for (int64_t group = 0; group < groups.places.count(); ++group) {
      Centre centre;
      for (const int32_t place : groups.places[group]) centre.add(weights.points[place]);
      for (const int32_t place : groups.places[group]) {
        centres.push_back(centre.without(weights.points[place]).point());
        const float chord = squared_chord(centres.back(), weights.points[place]);
        distance_sum += DistanceScale{weights.logarithmic, 0}(chord);
        distance_count += chord >= 0 ? 1 : 0;
      }
    }
    if (distance_count == 0) return;
    centres_ = {stream(), centres};
    weights.neutral_distance.upload({static_cast<float>(distance_sum / static_cast<double>(distance_count))});
    geography_ = {.geography = weights.geography(),
                  .hinge = {settings.number("geo_margin"), settings.number("geo_loss") * share_of_negative()},
                  .user_gradients = optimiser().train(weights.user_slopes.matrix()),
                  .place_gradients = optimiser().train(weights.place_slopes.matrix()),
                  .shared_gradient = weights.logarithmic ? optimiser().train(weights.shared_slope.matrix()) : nullptr};
  }

  Tensor<Point> centres_;       // [positives]
  Tensor<float> topic_scales_;  // [positives]
  Tensor<float> user_topics_;   // [users, topics]

  // The operands that stay; learn() fills in those of the batch.
  MemoryLoss memory_;
  std::optional<TopicLoss> topics_;
  std::optional<GeoLoss> geography_;
};

}  // namespace

std::unique_ptr<Learner> make_temn_learner(Stream& stream, TemnWeights& weights, const Settings& settings,
                                           const Log& training, uint64_t seed) {
  const Groups groups = make_groups(training, weights.by_run, Random({seed, Purpose::kBatches}));
  if (groups.users.empty()) {
    throw InputError(std::string("TEMN has nothing to learn: no ") + (weights.by_run ? "run" : "user") +
                     " has two different places in the training part; try --model frequent");
  }
  return std::make_unique<TemnLearner>(stream, weights, settings, training, groups, seed);
}

}  // namespace poise
