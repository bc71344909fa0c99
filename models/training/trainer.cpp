#include "models/training/trainer.h"

#include <fmt/core.h>

#include "models/training/checkpoint.h"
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

// Weights, gradients, two moments, and on the CPU the best weights too.
void check_memory(Stream& stream, const ModelKind& kind, const Census& census, const Settings& settings) {
  Stream shapes = Stream::for_shapes();
  const std::unique_ptr<Model> model = kind.make(shapes, census, settings);
  double needed = 0;
  for (const Parameter& parameter : model->parameters())
    needed += 5.0 * sizeof(float) * static_cast<double>(parameter.values.view().size);
  const auto capacity = static_cast<double>(stream.backend().capacity());
  if (needed <= capacity) return;
  throw InputError(
      fmt::format("training {} with these settings needs {:.1f} GB of memory, and the {} device has {:.1f} GB; use "
                  "smaller sizes or fewer places",
                  kind.name, needed / 1e9, stream.device().name(), capacity / 1e9));
}

// A model and its learner, from the first epoch to the last.
class Run {
 public:
  // `training` is the part of the split to learn from.
  Run(Stream& stream, const ModelKind& kind, ModelCard card, const Split& split, const Log& training,
      const TrainOptions& options)
      : trained{std::move(card), Census(training, split.dropped_places)},
        stream_(stream),
        options_(options),
        checkins_(std::ssize(training.checkins)) {
    if (training.checkins.empty()) throw InputError("the training part is empty; there are too few check-ins to split");
    check_needs(kind, training);
    check_memory(stream, kind, trained.census, trained.card.settings);
    trained.model = kind.make(stream, trained.census, trained.card.settings);
    learner_ = trained.model->make_learner(training, {trained.card.seed, planned_epochs(trained.card, options),
                                                      trained.card.query_time, trained.card.new_only});
    if (!learns() || options.checkpoint.empty()) return;
    checkpoint_.emplace(options.checkpoint, trained.card, split.log, options.epochs);
    if (options.resume) checkpoint_->restore({stream, trained, *learner_, best_weights_});
  }

  bool learns() const { return learner_ != nullptr; }
  int epochs_done() const { return static_cast<int>(trained.card.curve.size()); }

  EpochReport run_epoch() {
    const TraceRange range("epoch");
    const double loss = learner_->run_epoch();
    if (!(std::abs(loss) < kLargestLoss)) diverged(epochs_done() + 1);
    return {.epoch = epochs_done() + 1,
            .record = {.loss = loss, .boundary_rates = learner_->boundary_rates()},
            .checkins = checkins_};
  }

  // An epoch without a validation score is better than those before it.
  void record(const EpochRecord& epoch) {
    ModelCard& card = trained.card;
    card.curve.push_back(epoch);
    if (card.best_epoch > 0 && epoch.validation_mrr &&
        epoch.validation_mrr <= card.curve[card.best_epoch - 1].validation_mrr)
      return;
    card.best_epoch = epochs_done();
    best_weights_.clear();
    for (const Parameter& parameter : trained.model->parameters()) {
      if (!std::ranges::all_of(best_weights_.emplace_back(parameter.values.download()), is_finite))
        diverged(epochs_done());
    }
  }

  void publish(const EpochReport& report) {
    const bool last = report.epoch == report.last_epoch;
    if (checkpoint_ && (!last || options_.checkpoint_at_end))
      checkpoint_->save({stream_, trained, *learner_, best_weights_}, last || options_.checkpoint_every_epoch);
    if (options_.on_epoch) options_.on_epoch(report);
  }

  void restore_best() {
    for (size_t index = 0; index < best_weights_.size(); ++index)
      trained.model->parameters()[index].values.upload(best_weights_[index]);
    stream_.synchronize();
  }

  TrainedModel trained;

 private:
  Stream& stream_;
  const TrainOptions& options_;
  std::unique_ptr<Learner> learner_;
  std::optional<Checkpoint> checkpoint_;
  int64_t checkins_;
  std::vector<std::vector<float>> best_weights_;
};

}  // namespace

void check_needs(const ModelKind& kind, const Log& log) {
  if (kind.needs_times && !log.timed) {
    throw InputError(
        fmt::format("{} needs times, and the check-ins have none; give --columns time=NAME, or choose a model without "
                    "them, such as bpr (see `poise models`)",
                    kind.name));
  }
  if (kind.needs_locations && std::ranges::none_of(log.places, &Location::known, &Place::location)) {
    throw InputError(fmt::format(
        "{} needs coordinates, and no place has any; add lat and lon columns or --places, or choose another model",
        kind.name));
  }
}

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
  Run run(stream, kind, std::move(start), split, training_part(split.log), options);
  const ModelCard& card = run.trained.card;
  const bool stops_early = card.settings.has("patience") && !options.epochs;
  const int most_epochs = run.learns() ? planned_epochs(card, options) : 0;
  const auto last_epoch = [&] {
    return stops_early ? std::min(most_epochs, card.best_epoch + card.settings.integer("patience")) : most_epochs;
  };
  const std::vector<Query> watched = watched_queries(
      split.validation, evaluator.sampled() ? kMostWatchedSampled : kMostWatchedInFull, card.split_seed);
  if (watched.empty() && stops_early && most_epochs > 1)
    throw InputError("there are no validation queries to stop on; give --epochs N or more data");
  try {
    while (run.epochs_done() < last_epoch()) {
      EpochReport report = run.run_epoch();
      if (!watched.empty() && most_epochs > 1) {
        const Stopwatch watch;
        report.record.validation_mrr = evaluator.measure(run.trained, watched).all["mrr"];
        report.validation_queries = std::ssize(watched);
        validating += watch.seconds();
      }
      run.record(report.record);
      report.last_epoch = last_epoch();
      run.publish(report);
    }
  } catch (const NotFinite&) {
    diverged(run.epochs_done() + 1);
  } catch (const Interrupted&) {
    run.restore_best();
    if (card.best_epoch > 0 && options.on_interrupt) options.on_interrupt(run.trained);
    throw;
  }
  run.restore_best();
  seconds.evaluate += validating;
  seconds.train += total.seconds() - validating;
  return std::move(run.trained);
}

TrainedModel retrain_on_all(Stream& stream, const ModelKind& kind, const ModelCard& card, const Split& split,
                            const TrainOptions& options, TrainSeconds& seconds) {
  const Stopwatch total;
  ModelCard result = card;
  result.final = true;
  ModelCard start = result;
  start.curve.clear();
  start.best_epoch = 0;
  Run run(stream, kind, start, split, split.log, options);
  while (run.epochs_done() < card.best_epoch) {
    EpochReport report = run.run_epoch();
    run.record(report.record);
    report.last_epoch = card.best_epoch;
    run.publish(report);
  }
  run.trained.card = result;
  seconds.train += total.seconds();
  return std::move(run.trained);
}

}  // namespace poise
