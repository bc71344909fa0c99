// The data goes to the device once. A step is seven ops, with no allocation, copy or synchronisation among them.
#include "models/temn/learner.h"

#include "kernels/geo_loss/geo_loss.h"
#include "kernels/history_mean/history_mean.h"
#include "kernels/memory_loss/memory_loss.h"
#include "kernels/sample_negatives/sample_negatives.h"
#include "kernels/topic_loss/topic_loss.h"
#include "models/data/batches.h"
#include "models/topics/topic_sampler.h"
#include "models/training/optimiser.h"
#include "runtime/error.h"

namespace poise {
namespace {

class DeviceLists {
 public:
  DeviceLists(Stream& stream, const PackedLists& lists)
      : offsets_(stream, lists.offsets), values_(stream, lists.values) {}
  Lists lists() const { return {offsets_.view(), values_.view().data}; }
  View<const int32_t> values() const { return values_.view(); }

 private:
  Tensor<int64_t> offsets_;
  Tensor<int32_t> values_;
};

// Uniform, with rows of about this length.
void initialise(Tensor<float>& table, double row_length, Random& random) {
  const double bound = row_length * std::sqrt(3.0 / table.columns());
  std::vector<float> values(table.rows() * table.columns());
  for (float& value : values) value = static_cast<float>(random.uniform(-bound, bound));
  table.upload(values);
}

class TemnLearner final : public Learner {
 public:
  TemnLearner(Stream& stream, TemnWeights& weights, const Settings& settings, const Log& training, const Groups& groups,
              uint64_t seed)
      : stream_(stream),
        seed_(seed),
        batch_size_(settings.integer("batch")),
        negatives_(settings.integer("negatives")),
        offsets_(groups.places.offsets),
        groups_(stream, groups.places),
        visited_(stream, sorted_visits(training)),
        users_(stream, groups.users),
        losses_(stream, std::ssize(groups.users)),
        optimiser_(stream, settings) {
    Random random({seed, Purpose::kWeights});
    initialise(weights.places, 0.1, random);
    initialise(weights.keys, 1, random);
    initialise(weights.memory, 0.1, random);
    initialise(weights.topic_weights, 1, random);
    memory_ = {.places = weights.places.matrix(),
               .keys = weights.keys.matrix(),
               .memory = weights.memory.matrix(),
               .hinge = {settings.number("margin"), 1 / static_cast<float>(negatives_)},
               .shared_relation = settings.text("relation") == "positive",
               .place_gradients = optimiser_.train(weights.places.matrix(), true),
               .key_gradients = optimiser_.train(weights.keys.matrix()),
               .memory_gradients = optimiser_.train(weights.memory.matrix())};
    if (settings.number("topic_loss") > 0) prepare_topics(weights, settings, training, groups);
    if (settings.has("geo_loss") && settings.number("geo_loss") > 0) prepare_geography(weights, settings, groups);
  }

  double run_epoch() override {
    ++epoch_;
    for (const Span batch : plan_batches(offsets_, batch_size_, Random({seed_, Purpose::kBatches, epoch_})))
      step(batch);
    return mean_of(losses_.download());
  }

 private:
  void step(Span batch) {
    const Arena::Scope scope(stream_.arena());
    const Span rows{offsets_[batch.begin], offsets_[batch.end]};
    const Lists histories = groups_.lists().slice(batch);
    const Matrix<int32_t> negatives{stream_.scratch<int32_t>(rows.size() * negatives_).data, rows.size(), negatives_,
                                    negatives_};
    const Matrix<float> means = stream_.scratch<float>(rows.size(), memory_.places.columns);
    const Matrix<float> mean_gradients = stream_.scratch<float>(rows.size(), memory_.places.columns);
    const Pairs pairs{users_.view().slice(rows), groups_.values().slice(rows), negatives};
    const View<float> losses = losses_.view().slice(rows);

    stream_.run(SampleNegatives{pairs.users,
                                pairs.positives,
                                visited_.lists(),
                                static_cast<int32_t>(memory_.places.rows),
                                {seed_, Purpose::kNegatives, epoch_},
                                rows.begin,
                                negatives});
    stream_.run(HistoryMean{memory_.places, histories, true, means});
    memory_.pairs = pairs;
    memory_.means = means;
    memory_.losses = losses;
    memory_.mean_gradients = mean_gradients;
    stream_.run(memory_);
    if (topics_) {
      topics_->users = pairs.users;
      topics_->scales = topic_scales_.view().slice(rows);
      topics_->means = means;
      topics_->losses = losses;
      topics_->mean_gradients = mean_gradients;
      stream_.run(*topics_);
    }
    if (geography_) {
      geography_->pairs = pairs;
      geography_->centres = centres_.view().slice(rows);
      geography_->losses = losses;
      stream_.run(*geography_);
    }
    stream_.run(HistoryMeanBackward{histories, mean_gradients, memory_.place_gradients});
    optimiser_.step();
  }

  void prepare_topics(TemnWeights& weights, const Settings& settings, const Log& training, const Groups& groups) {
    const TopicSettings topic_settings(settings);
    TopicSampler sampler(stream_, make_documents(training, topic_settings), topic_settings, seed_);
    sampler.run();
    user_topics_ = {stream_, training.user_count(), topic_settings.topics};
    user_topics_.upload(sampler.estimates().topic_given_user);

    std::vector<float> scales(groups.users.size(), settings.number("topic_loss"));
    if (settings.text("topic_loss_per") == "user") {
      std::vector<int32_t> positives(training.users.size());
      for (const int32_t user : groups.users) ++positives[user];
      for (size_t row = 0; row < scales.size(); ++row) scales[row] /= static_cast<float>(positives[groups.users[row]]);
    }
    topic_scales_ = {stream_, scales};
    topics_ = {.targets = user_topics_.matrix(),
               .weights = weights.topic_weights.matrix(),
               .bias = weights.topic_bias.matrix(),
               .weight_gradients = optimiser_.train(weights.topic_weights.matrix()),
               .bias_gradients = optimiser_.train(weights.topic_bias.matrix())};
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
    centres_ = {stream_, centres};
    weights.neutral_distance.upload({static_cast<float>(distance_sum / static_cast<double>(distance_count))});
    geography_ = {
        .geography = weights.geography(),
        .hinge = {settings.number("geo_margin"), settings.number("geo_loss") / static_cast<float>(negatives_)},
        .user_gradients = optimiser_.train(weights.user_slopes.matrix()),
        .place_gradients = optimiser_.train(weights.place_slopes.matrix()),
        .shared_gradient = weights.logarithmic ? optimiser_.train(weights.shared_slope.matrix()) : nullptr};
  }

  Stream& stream_;
  uint64_t seed_;
  uint32_t epoch_ = 0;
  int batch_size_;
  int negatives_;
  std::vector<int64_t> offsets_;
  DeviceLists groups_;
  DeviceLists visited_;
  Tensor<int32_t> users_;       // [positives]
  Tensor<float> losses_;        // [positives]
  Tensor<Point> centres_;       // [positives]
  Tensor<float> topic_scales_;  // [positives]
  Tensor<float> user_topics_;   // [users, topics]
  Optimiser optimiser_;

  // The operands that stay; step() fills in those of the batch.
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
