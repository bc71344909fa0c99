#include "models/training/pair_learner.h"

#include "kernels/sample_negatives/sample_negatives.h"

namespace poise {

PairLearner::PairLearner(Stream& stream, const Settings& settings, const Log& training, const Groups& groups,
                         uint64_t seed, bool any_negatives)
    : stream_(stream),
      seed_(seed),
      places_(training.place_count()),
      batch_size_(settings.integer("batch")),
      negatives_(settings.integer("negatives")),
      offsets_(groups.places.offsets),
      groups_(stream, groups.places),
      visited_(stream,
               any_negatives ? PackedLists{std::vector<int64_t>(training.users.size() + 1)} : sorted_visits(training)),
      users_(stream, groups.users),
      losses_(stream, std::ssize(groups.users)),
      optimiser_(stream, settings) {}

double PairLearner::run_epoch() {
  ++epoch_;
  for (const Span batch : plan_batches(offsets_, batch_size_, Random({seed_, Purpose::kBatches, epoch_}))) {
    const Arena::Scope scope(stream_.arena());
    const Span rows{offsets_[batch.begin], offsets_[batch.end]};
    const Matrix<int32_t> negatives{stream_.scratch<int32_t>(rows.size() * negatives_).data, rows.size(), negatives_,
                                    negatives_};
    const Pairs pairs{users_.view().slice(rows), groups_.values().slice(rows), negatives};
    stream_.run(SampleNegatives{pairs.users,
                                pairs.positives,
                                visited_.lists(),
                                places_,
                                {seed_, Purpose::kNegatives, epoch_},
                                rows.begin,
                                negatives});
    learn({rows, groups_.lists().slice(batch), pairs, losses_.view().slice(rows)});
    optimiser_.step();
  }
  return mean_of(losses_.download());
}

void PairLearner::list_state(StateArchive& archive) {
  archive.keep(epoch_);
  optimiser_.list_state(archive);
}

}  // namespace poise
