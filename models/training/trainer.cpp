#include "models/training/trainer.h"

#include <fmt/core.h>

#include "runtime/random.h"

namespace poise {
namespace {

// Ranking can cost a hundred epochs of training, so epochs are compared on a fixed sample of at most this many
// queries. The metrics that are reported use them all.
constexpr size_t kMostWatchedInFull = 4'000;
constexpr size_t kMostWatchedSampled = 50'000;

// No sound run comes near this, and it is far below where fixed-point gradients could overflow unseen.
constexpr double kLargestLoss = 1e5;

std::vector<Query> watched_queries(const std::vector<Query>& queries, size_t most, uint64_t seed) {
  std::vector<Query> sample;
  Random random({seed, Purpose::kSample});
  for (size_t index = 0; index < queries.size(); ++index) {
    const auto left = static_cast<int64_t>(queries.size() - index);
    if (static_cast<size_t>(random.below(left)) < most - sample.size()) sample.push_back(queries[index]);
  }
  return sample;
}

int planned_epochs(const ModelCard& card, const TrainOptions& options) {
  return options.epochs.value_or(card.settings.has("max_epochs") ? card.settings.integer("max_epochs") : 1);
}

[[noreturn]] void diverged(int epoch) {
  throw Error(fmt::format("training diverged in epoch {}; try a smaller --set learning_rate=...", epoch));
}

// A model and its learner, from the first epoch to the last.
class Run {
 public:
  Run(Stream& stream, const ModelKind& kind, ModelCard card, const Log& training,
      const std::vector<std::string>& dropped, int epochs)
      : trained{std::move(card), Census(training, dropped)}, checkins_(std::ssize(training.checkins)) {
    if (training.checkins.empty()) throw InputError("the training part is empty; there are too few check-ins to split");
    if (kind.needs_locations && std::ranges::none_of(training.places, &Location::known, &Place::location)) {
      throw InputError(fmt::format(
          "{} needs coordinates, and no place has any; add lat and lon columns, or choose another model", kind.name));
    }
    trained.model = kind.make(stream, trained.census, trained.card.settings);
    learner_ = trained.model->make_learner(training,
                                           {trained.card.seed, epochs, trained.card.query_time, trained.card.new_only});
  }

  bool learns() const { return learner_ != nullptr; }

  EpochReport run_epoch() {
    const TraceRange range("epoch");
    const double loss = learner_->run_epoch();
    if (!(std::abs(loss) < kLargestLoss)) diverged(epoch_ + 1);
    return {.epoch = ++epoch_,
            .record = {.loss = loss, .boundary_rates = learner_->boundary_rates()},
            .checkins = checkins_};
  }

  void remember_weights() {
    kept_.clear();
    for (const Parameter& parameter : trained.model->parameters()) {
      if (!std::ranges::all_of(kept_.emplace_back(parameter.values.download()), is_finite)) diverged(epoch_);
    }
  }

  void restore_weights() {
    for (size_t index = 0; index < kept_.size(); ++index)
      trained.model->parameters()[index].values.upload(kept_[index]);
  }

  TrainedModel trained;

 private:
  std::unique_ptr<Learner> learner_;
  int64_t checkins_;
  int epoch_ = 0;
  std::vector<std::vector<float>> kept_;
};

}  // namespace

// The papers' SGD spends dozens of epochs on a plateau.
std::vector<Setting> stopping_settings(int patience) {
  return {
      Setting::integer("patience", patience, {1, 1e6}, "stop after this many epochs without a better validation MRR")
          .in_paper(100),
      Setting::integer("max_epochs", 200, {1, 1e6}, "stop here at the latest").in_paper(1000)};
}

TrainedModel train(Stream& stream, const ModelKind& kind, ModelCard start, const Split& split,
                   const Evaluator& evaluator, const TrainOptions& options, TrainSeconds& seconds) {
  const Stopwatch total;
  double validating = 0;
  const int planned = planned_epochs(start, options);
  Run run(stream, kind, std::move(start), training_part(split.log), split.dropped_places, planned);
  ModelCard& card = run.trained.card;
  const bool stops_early = card.settings.has("patience");
  const int most_epochs = run.learns() ? planned : 0;
  const std::vector<Query> watched = watched_queries(
      split.validation, evaluator.sampled() ? kMostWatchedSampled : kMostWatchedInFull, card.split_seed);
  if (watched.empty() && stops_early && most_epochs > 1 && !options.epochs) {
    throw InputError("there are no validation queries to stop on; give --epochs N or more data");
  }

  double best_mrr = -1;
  for (int last_epoch = most_epochs; std::ssize(card.curve) < last_epoch;) {
    EpochReport report = run.run_epoch();
    if (!watched.empty() && most_epochs > 1) {
      const Stopwatch watch;
      try {
        report.record.validation_mrr = evaluator.measure(run.trained, watched).all["mrr"];
      } catch (const NotFinite&) {
        diverged(report.epoch);
      }
      report.validation_queries = std::ssize(watched);
      validating += watch.seconds();
    }
    if (!report.record.validation_mrr || *report.record.validation_mrr > best_mrr) {
      best_mrr = report.record.validation_mrr.value_or(-1);
      card.best_epoch = report.epoch;
      run.remember_weights();
    }
    if (stops_early && !options.epochs)
      last_epoch = std::min(most_epochs, card.best_epoch + card.settings.integer("patience"));
    card.curve.push_back(report.record);
    report.last_epoch = last_epoch;
    if (options.on_epoch) options.on_epoch(report);
  }
  run.restore_weights();
  stream.synchronize();
  seconds.evaluate += validating;
  seconds.train += total.seconds() - validating;
  return std::move(run.trained);
}

TrainedModel retrain_on_all(Stream& stream, const ModelKind& kind, const ModelCard& card, const Split& split,
                            const TrainOptions& options, TrainSeconds& seconds) {
  const Stopwatch total;
  Run run(stream, kind, card, split.log, split.dropped_places, planned_epochs(card, options));
  run.trained.card.final = true;
  for (int epoch = 0; epoch < card.best_epoch; ++epoch) {
    EpochReport report = run.run_epoch();
    report.last_epoch = card.best_epoch;
    if (options.on_epoch) options.on_epoch(report);
  }
  run.remember_weights();  // which checks them
  seconds.train += total.seconds();
  return std::move(run.trained);
}

}  // namespace poise
