// Replays a sweep in float64. Each topic that the op drew must be the one whose interval of the conditional holds
// the check-in's random number; the replay then follows the op's draw, so one rounding cannot cascade.
#include "kernels/gibbs_sweep/gibbs_sweep.h"
#include "kernels/selftest/trial.h"

namespace poise {
namespace {

struct Counts {
  Table users;
  Table places;
  Table slots;
  std::vector<double> topics;

  Counts(const Documents& documents, int topic_count)
      : users(documents.user_count(), topic_count),
        places(documents.place_count, topic_count),
        slots(documents.slot_count, topic_count),
        topics(topic_count) {}
};

class Replay {
 public:
  Replay(const Documents& documents, const Corpus& corpus, int topics)
      : counts(documents, topics),
        starts_(corpus.starts.download()),
        users_(corpus.users.download()),
        places_(corpus.places.download()),
        slots_(corpus.slots.download()),
        before_(corpus.topics.download()) {
    for_tokens({0, std::ssize(starts_) - 1},
               [&](int32_t user, int64_t token, int /*step*/) { add(user, token, before_[token], 1); });
  }

  // Returns how far the worst random number lay outside its topic's interval.
  double follow(const GibbsRound& round, const GibbsSweep& op, const std::vector<uint16_t>& after) {
    double worst = 0;
    std::vector<double> user_counts;
    for_tokens(round.slices, [&](int32_t user, int64_t token, int step) {
      if (step == 0) user_counts.assign(&counts.users(user, 0), &counts.users(user, 0) + counts.users.columns);
      --user_counts[before_[token]];
      std::vector<double> bounds{0};
      for (int topic = 0; topic < counts.users.columns; ++topic) {
        bounds.push_back(bounds.back() + (user_counts[topic] + op.priors.alpha) * likelihood(op.priors, token, topic));
      }
      const uint32_t word = random_words(op.key, token - int64_t{step % 4} * kSliceWidth).word[step % 4];
      const double uniform = word * 0x1p-32;
      worst = std::max({worst, bounds.at(after[token]) / bounds.back() - uniform,
                        uniform - bounds.at(after[token] + 1) / bounds.back()});
      ++user_counts[after[token]];
    });
    for_tokens(round.slices, [&](int32_t user, int64_t token, int /*step*/) {
      add(user, token, before_[token], -1);
      add(user, token, after[token], 1);
    });
    return worst;
  }

  Counts counts;

 private:
  double likelihood(const TopicPriors& priors, int64_t token, int topic) const {
    const double own = topic == before_[token] ? 1 : 0;
    const double total = counts.topics[topic] - own;
    const double place = (counts.places(places_[token], topic) - own + priors.beta) / (total + priors.place_mass);
    const double slot = counts.slots(slots_[token], topic) - own + priors.gamma;
    return place * (priors.normalise_slots ? slot / (total + priors.slot_mass) : slot);
  }

  void add(int32_t user, int64_t token, int topic, double change) {
    counts.users(user, topic) += change;
    counts.places(places_[token], topic) += change;
    counts.slots(slots_[token], topic) += change;
    counts.topics[topic] += change;
  }

  // Piece by piece.
  void for_tokens(Span slices, const std::function<void(int32_t, int64_t, int)>& body) const {
    for (int64_t lane = slices.begin * kSliceWidth; lane < slices.end * kSliceWidth; ++lane) {
      int64_t token = starts_[lane / kSliceWidth] + lane % kSliceWidth;
      for (int step = 0; token < starts_[lane / kSliceWidth + 1] && places_[token] >= 0; ++step, token += kSliceWidth) {
        body(users_[lane], token, step);
      }
    }
  }

  std::vector<int64_t> starts_;
  std::vector<int32_t> users_;
  std::vector<int32_t> places_;
  std::vector<uint8_t> slots_;
  std::vector<uint16_t> before_;
};

bool same_counts(const Tensor<int32_t>& actual, const Table& expected) {
  return std::ranges::equal(actual.download(), expected.values);
}

}  // namespace

void check_gibbs_sweep(Trial& trial) {
  constexpr int kSlots = 48;
  Documents documents{{0}, {}, {}, trial.sizes.places, kSlots};
  for (const std::vector<int32_t>& history : trial.histories(false)) {
    documents.places.insert(documents.places.end(), history.begin(), history.end());
    documents.offsets.push_back(std::ssize(documents.places));
  }
  for (const int32_t slot : trial.indices(std::ssize(documents.places), kSlots)) documents.slots.push_back(slot);

  const Corpus corpus(trial.stream, documents, trial.sizes.topics, trial.random.word());
  for (uint32_t sweep = 0; sweep < 2; ++sweep) {
    const TopicPriors priors{0.1F, 0.2F, 2, 0.2F * static_cast<float>(trial.sizes.places), 2 * kSlots, sweep == 0};
    const GibbsSweep op{&corpus, priors, {trial.random.word(), Purpose::kGibbs, sweep}};
    Replay replay(documents, corpus, trial.sizes.topics);
    trial.stream.run(op);
    const std::vector<uint16_t> after = corpus.topics.download();
    for (const GibbsRound& round : corpus.rounds()) trial.report("draws", replay.follow(round, op, after), 1e-5);
    trial.expect("counts", same_counts(corpus.user_counts, replay.counts.users) &&
                               same_counts(corpus.place_counts, replay.counts.places) &&
                               same_counts(corpus.slot_counts, replay.counts.slots));
    double total = 0;
    for (const double count : replay.counts.topics) total += count;
    trial.expect("each check-in once", total == static_cast<double>(documents.places.size()));
  }
}

}  // namespace poise
