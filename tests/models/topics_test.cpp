#include "models/catalogue.h"
#include "models/data/city.h"
#include "models/topics/topic_sampler.h"
#include "tests/support/fixtures.h"

namespace poise {
namespace {

TopicSettings tlda_settings(int topics, int sweeps) {
  TopicSettings settings(Settings(find_model("tlda").settings, Recipe::kDefault));
  settings.topics = topics;
  settings.sweeps = sweeps;
  return settings;
}

TopicEstimates sample_in_parallel(Stream& stream, const Documents& documents, const TopicSettings& settings,
                                  uint64_t seed) {
  TopicSampler sampler(stream, documents, settings, seed);
  sampler.run();
  return sampler.estimates();
}

// The textbook sampler: every count is exact at every draw.
TopicEstimates sample_serially(const Documents& documents, const TopicSettings& settings, uint64_t seed) {
  Random random({seed});
  const int64_t topics = settings.topics;
  std::vector<int32_t> by_user(documents.user_count() * topics);
  std::vector<int32_t> by_place(documents.place_count * topics);
  std::vector<int32_t> by_slot(documents.slot_count * topics);
  std::vector<double> totals(topics);
  std::vector<double> sums(topics);
  std::vector<int64_t> assigned(documents.places.size());
  for (int sweep = 0; sweep <= settings.sweeps; ++sweep) {
    for (int64_t user = 0; user < documents.user_count(); ++user) {
      for (int64_t at = documents.offsets[user]; at < documents.offsets[user + 1]; ++at) {
        int32_t* rows[] = {&by_user[user * topics], &by_place[documents.places[at] * topics],
                           &by_slot[documents.slots[at] * topics]};
        const auto count = [&](int change) {
          for (int32_t* row : rows) row[assigned[at]] += change;
          totals[assigned[at]] += change;
        };
        if (sweep > 0) count(-1);
        double sum = 0;
        for (int64_t k = 0; k < topics; ++k) {
          sums[k] = sum += sweep == 0
                               ? 1
                               : (rows[0][k] + 0.1) * (rows[1][k] + 0.1) / (totals[k] + 0.1 * documents.place_count) *
                                     (rows[2][k] + 10.0) / (totals[k] + 10.0 * documents.slot_count);
        }
        assigned[at] = std::ranges::lower_bound(sums, random.uniform() * sum) - sums.begin();
        count(1);
      }
    }
  }
  return estimate_topics(by_user, by_place, by_slot, settings);
}

TEST_SUITE("models") {
  TEST_CASE("the parallel sampler reaches the likelihood of a serial one") {
    const TopicSettings settings = tlda_settings(8, 120);
    const Documents documents = make_documents(make_city({30'000, 300, 600}, 1, 1), settings);
    Stream stream({}, 2);
    double serial = 0;
    double parallel = 0;
    for (uint64_t seed = 0; seed < 4; ++seed) {
      serial += log_likelihood(documents, sample_serially(documents, settings, seed), 1) / 4;
      parallel += log_likelihood(documents, sample_in_parallel(stream, documents, settings, seed), 2) / 4;
    }
    const double after_one_sweep =
        log_likelihood(documents, sample_in_parallel(stream, documents, tlda_settings(8, 1), 0), 1);
    CHECK(serial - after_one_sweep > 0.5);
    CHECK(std::abs(parallel - serial) < 0.03);
  }

  TEST_CASE("planted topics are recovered") {
    constexpr int kTopics = 4;
    constexpr int kPlacesEach = 25;
    constexpr int kSlotsEach = 12;
    Random random({8});
    Documents documents{{0}, {}, {}, kTopics * kPlacesEach, kTopics * kSlotsEach};
    for (int user = 0; user < 300; ++user) {
      const int liked[] = {random.below(kTopics), random.below(kTopics)};
      for (int checkin = 0; checkin < 50; ++checkin) {
        const int topic = liked[random.below(2)];
        documents.places.push_back(topic * kPlacesEach + random.below(kPlacesEach));
        documents.slots.push_back(static_cast<uint8_t>(topic * kSlotsEach + random.below(kSlotsEach)));
      }
      documents.offsets.push_back(std::ssize(documents.places));
    }
    Stream stream({}, 2);
    const TopicEstimates found = sample_in_parallel(stream, documents, tlda_settings(kTopics, 100), 0);
    for (int planted = 0; planted < kTopics; ++planted) {
      std::array<double, kTopics> on_places{};
      for (int cell = 0; cell < kPlacesEach * kTopics; ++cell)
        on_places[cell % kTopics] += found.place_given_topic[planted * kPlacesEach * kTopics + cell];
      const auto topic = std::ranges::max_element(on_places) - on_places.begin();
      double on_slots = 0;
      for (int64_t slot = 0; slot < kSlotsEach; ++slot)
        on_slots += found.slot_given_topic[(int64_t{planted} * kSlotsEach + slot) * kTopics + topic];
      CHECK(on_places[topic] > 0.97);
      CHECK(on_slots > 0.85);
    }
  }

  TEST_CASE("sampling gives the same bits on every device and thread count") {
    const TopicSettings settings = tlda_settings(10, 3);
    const Documents documents = make_documents(make_city({40'000, 1'500, 300}, 2, 1), settings);
    Stream one_thread({}, 1);
    const TopicEstimates expected = sample_in_parallel(one_thread, documents, settings, 5);
    for (const Device device : test_devices()) {
      Stream stream(device, 3);
      CHECK(sample_in_parallel(stream, documents, settings, 5).place_given_topic == expected.place_given_topic);
    }
  }
}

}  // namespace
}  // namespace poise
