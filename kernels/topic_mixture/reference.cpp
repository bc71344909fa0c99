#include "kernels/selftest/temn_reference.h"
#include "kernels/topic_mixture/topic_mixture.h"

namespace poise {
namespace {

constexpr int kSlots = 5;
constexpr int kIterations = 3;
constexpr float kAlpha = 0.125F;

std::vector<double> reference_mixture(const Table& by_place, const Table& by_slot, const std::vector<int32_t>& places,
                                      const std::vector<int32_t>& slots) {
  const int topics = by_place.columns;
  std::vector<double> mixture(topics, 1.0 / topics);
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    std::vector<double> expected(topics, kAlpha);
    for (size_t checkin = 0; checkin < places.size(); ++checkin) {
      std::vector<double> joint = mixture;
      for (int topic = 0; topic < topics; ++topic)
        joint[topic] *= by_place(places[checkin], topic) * by_slot(slots[checkin], topic);
      const double evidence = sum_of(joint);
      for (int topic = 0; topic < topics; ++topic) expected[topic] += joint[topic] / evidence;
    }
    const double total = sum_of(expected);
    for (int topic = 0; topic < topics; ++topic) mixture[topic] = expected[topic] / total;
  }
  return mixture;
}

}  // namespace

void check_topic_mixture(Trial& trial) {
  const int topics = trial.sizes.topics;
  const Table by_place = trial.uniform(trial.sizes.places, topics, 1e-6, 1e-2);
  const Table by_slot = trial.uniform(kSlots, topics, 1e-3, 1);
  const HostLists histories = trial.histories(false);
  HostLists slots;
  HostLists queries;
  std::vector<double> expected;
  for (const std::vector<int32_t>& history : histories) {
    slots.push_back(trial.indices(std::ssize(history), kSlots));
    queries.push_back(trial.indices(trial.random.below(3), kSlots));
    queries.back().push_back(-1);
    const std::vector<double> mixture = reference_mixture(by_place, by_slot, history, slots.back());
    for (const int32_t slot : queries.back()) {
      for (int topic = 0; topic < topics; ++topic)
        expected.push_back(mixture[topic] * (slot < 0 ? 1 : by_slot(slot, topic)));
    }
  }
  const Matrix<float> mixtures = trial.output(std::ssize(expected) / topics, topics);
  trial.stream.run(TopicMixture{trial.upload(histories), trial.upload(slots).values, trial.sizes.history,
                                trial.upload(by_place), trial.upload(by_slot), kAlpha, kIterations,
                                trial.upload(queries), mixtures});
  trial.expect_close("mixtures", trial.download(mixtures), expected);
}

}  // namespace poise
