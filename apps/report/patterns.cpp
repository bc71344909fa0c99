#include "apps/report/patterns.h"

#include <fmt/core.h>

#include <map>
#include <ranges>

#include "models/data/stamp.h"
#include "models/topics/topic_sampler.h"

namespace poise {
namespace {

constexpr size_t kMostPatterns = 12;
constexpr size_t kMostDots = 120;
constexpr size_t kMostBackdrop = 700;
constexpr int kFewestVisitors = 3;  // of a place on a map: logs hold people's homes

// The check-ins that each pattern is expected to explain.
struct Shares {
  double total = 0;
  std::vector<double> hours = std::vector<double>(48);  // weekdays, then weekends
  std::map<std::string_view, double> categories;
};

// A check-in is shared among patterns by its place and time; its user's mixture comes from a few steps of EM.
std::vector<Shares> share_out(const Log& log, const TopicSettings& settings, const std::vector<float>& by_place,
                              const std::vector<float>& by_slot) {
  constexpr int kSteps = 5;
  const int topics = settings.topics;
  std::vector<Shares> all(topics);
  std::vector<double> of_places(log.places.size() * topics);
  std::vector<double> shares(topics);
  for (int32_t user = 0; user < log.user_count(); ++user) {
    std::vector<double> mixture(topics, 1);
    for (int step = 1; step <= kSteps; ++step) {
      std::vector<double> next(topics, settings.alpha);
      for (const Checkin& checkin : log.slice(log.span_of(user))) {
        const int64_t slot = settings.slot_of(checkin.local_time());
        double sum = 1e-300;
        for (int topic = 0; topic < topics; ++topic)
          sum += shares[topic] =
              mixture[topic] * by_place[int64_t{checkin.place} * topics + topic] * by_slot[slot * topics + topic];
        const int hour = hour_of_week(checkin.local_time());
        for (int topic = 0; topic < topics; ++topic) {
          next[topic] += shares[topic] /= sum;
          if (step < kSteps) continue;
          all[topic].total += shares[topic];
          all[topic].hours[hour % 24 + (hour < 120 ? 0 : 24)] += shares[topic] / (hour < 120 ? 5 : 2);
          of_places[int64_t{checkin.place} * topics + topic] += shares[topic];
        }
      }
      mixture = next;
    }
  }
  for (size_t cell = 0; cell < of_places.size(); ++cell) {
    if (const std::string& category = log.places[cell / topics].category; !category.empty())
      all[cell % topics].categories[category] += of_places[cell];
  }
  return all;
}

std::string describe(const Subject& subject, const Patterns& patterns, int topic, Shares shares,
                     const std::vector<Location>& backdrop) {
  const Census& census = subject.trained.census;
  std::vector<std::pair<std::string_view, double>> categories(shares.categories.begin(), shares.categories.end());
  std::ranges::sort(categories, {}, [](const auto& one) { return std::pair(-one.second, one.first); });
  std::vector<std::vector<std::string>> rows{{"category", "share"}};
  for (const auto& [name, count] : categories | std::views::take(5))
    rows.push_back({std::string(name), fmt::format("{:.0f}%", 100 * count / shares.total)});
  std::vector<MapDot> dots;
  for (int64_t place = 0; place < census.place_count(); ++place) {
    if (census.visitors[place] >= kFewestVisitors && census.places[place].location.known())
      dots.push_back({census.places[place].location, patterns.place_given_topic[place * patterns.count + topic]});
  }
  std::ranges::sort(dots, std::greater{}, &MapDot::weight);
  dots.resize(std::min(dots.size(), kMostDots));
  for (double& count : shares.hours) count *= 100 / shares.total;
  const auto noon = shares.hours.begin() + 24;
  const std::string hours =
      chart(Mark::kLine, counted(0, 24), "local hour, with its % of the week",
            {{"a weekday", {shares.hours.begin(), noon}}, {"a weekend day", {noon, shares.hours.end()}}});
  return (categories.empty() ? "" : html_table(rows)) + (subject.split.log.timed ? hours : "") +
         dot_map(dots, backdrop);
}

}  // namespace

std::string patterns_section(const Subject& subject) {
  const ModelCard& card = subject.trained.card;
  const bool is_temn = card.settings.has("topic_loss");
  if (!card.settings.has("topics")) return "";
  const TopicSettings settings(card.settings);
  const Log training = card.final ? subject.split.log : training_part(subject.split.log);
  if (training.checkins.empty()) return "";
  TopicEstimates estimates;
  if (is_temn) {
    // The file has no topics, but the sampler gives the same ones for the same check-ins and seed.
    TopicSampler sampler(subject.stream, make_documents(training, settings), settings, card.seed);
    sampler.run();
    estimates = sampler.estimates();
  } else {
    estimates = {{}, subject.weights("place_given_topic").download(), subject.weights("slot_given_topic").download()};
  }
  const std::vector<Shares> shares =
      share_out(training, settings, estimates.place_given_topic, estimates.slot_given_topic);
  Patterns patterns{settings.topics, estimates.place_given_topic, estimates.topic_given_user,
                    std::vector<int>(settings.topics)};
  std::iota(patterns.shown.begin(), patterns.shown.end(), 0);
  std::ranges::sort(patterns.shown, {}, [&](int topic) { return std::pair(-shares[topic].total, topic); });
  patterns.shown.resize(std::min(patterns.shown.size(), kMostPatterns));

  const Census& census = subject.trained.census;
  std::vector<Location> common;
  for (int32_t place = 0; place < census.place_count(); ++place) {
    if (census.visitors[place] >= kFewestVisitors && census.places[place].location.known())
      common.push_back(census.places[place].location);
  }
  std::vector<Location> backdrop;
  for (size_t at = 0; at < common.size(); at += ceil_div(common.size(), kMostBackdrop)) backdrop.push_back(common[at]);
  std::string html;
  for (size_t position = 0; position < patterns.shown.size(); ++position) {
    const int topic = patterns.shown[position];
    html += figure(fmt::format("{}: {:.0f}% of check-ins", Patterns::name(position),
                               100 * shares[topic].total / static_cast<double>(training.checkins.size())),
                   describe(subject, patterns, topic, shares[topic], backdrop));
  }
  return section("Patterns",
                 fmt::format("The largest {} of {} topics, each with its categories, hours and likeliest places. Maps "
                             "hold only places that {} or more people visited.",
                             patterns.shown.size(), patterns.count, kFewestVisitors),
                 grid(html)) +
         (is_temn ? memory_section(subject, training, patterns) : "");
}

}  // namespace poise
