#include <fmt/core.h>

#include "apps/report/sections.h"
#include "models/asppa/asppa.h"
#include "models/asppa/pass.h"
#include "models/data/stamp.h"

namespace poise {
namespace {

constexpr int kLookBack = 16;
constexpr double kGapHours[] = {0.5, 2, 6, 24, 72, HUGE_VAL};

// What the network makes of a user's latest window.
struct Reading {
  std::span<const Checkin> checkins;
  std::vector<std::vector<float>> boundaries;  // per layer
  std::vector<float> attention;                // of the last check-in
};

std::vector<Reading> read_windows(const Subject& subject, const std::vector<int32_t>& users) {
  const Log& log = subject.split.log;
  Network network(subject.stream, architecture_of(subject.trained.card.model, subject.trained.card.settings));
  const auto shapes = network.architecture.shapes(1, 1);
  for (int table = 0; table < kTableCount; ++table) {
    if (shapes[table].name != nullptr) network.weights[table] = subject.weights(shapes[table].name).matrix();
  }
  std::vector<Context> contexts;
  contexts.reserve(users.size());
  for (const int32_t user : users) contexts.push_back({.history = log.span_of(user)});
  const Windows windows = scoring_windows(log, subject.trained.census.points(), contexts);
  const Arena::Scope scope(subject.stream.arena());
  std::vector<Reading> readings;
  for (const WindowBatch& batch : windows.stage(subject.stream, false)) {
    const Arena::Scope batch_scope(subject.stream.arena());
    const Pass pass(network, batch);
    const std::vector<int64_t> offsets = subject.stream.download(batch.offsets);
    for (size_t window = 0; window + 1 < offsets.size(); ++window) {
      const Span tokens{offsets[window], offsets[window + 1]};
      const Span history = contexts[readings.size()].history;
      Reading& reading = readings.emplace_back(Reading{log.slice(history).last(tokens.size())});
      for (int layer = 0; network.architecture.bounded() && layer < kMostLayers; ++layer)
        reading.boundaries.push_back(subject.stream.download(pass.boundaries(layer).slice(tokens)));
      if (network.architecture.attends)
        reading.attention =
            subject.stream.download(View<const float>{pass.attention().row(tokens.end - 1), tokens.size()});
    }
  }
  return readings;
}

class Means {
 public:
  explicit Means(size_t bins) : sums_(bins), counts_(bins) {}

  void add(size_t bin, double value) {
    sums_[bin] += value;
    ++counts_[bin];
  }
  Series series(std::string name) const {
    Series result{std::move(name), sums_};
    for (size_t bin = 0; bin < sums_.size(); ++bin) result.values[bin] /= counts_[bin];
    return result;
  }

 private:
  std::vector<double> sums_;
  std::vector<double> counts_;
};

std::string boundary_figures(const std::vector<Reading>& readings) {
  constexpr size_t kLongest = 12;
  std::vector<Series> by_gap;
  std::vector<Series> lengths;
  for (size_t layer = 0; layer < readings[0].boundaries.size(); ++layer) {
    Means rates(std::size(kGapHours));
    Means shares(kLongest);
    for (const Reading& reading : readings) {
      for (size_t at = 1, length = 2; at < reading.checkins.size(); ++at, ++length) {
        const double hours = static_cast<double>(reading.checkins[at].time - reading.checkins[at - 1].time) / kHour;
        rates.add(std::ranges::upper_bound(kGapHours, hours) - kGapHours, reading.boundaries[layer][at]);
        if (reading.boundaries[layer][at - 1] > 0) length = 1;
        for (size_t bin = 0; reading.boundaries[layer][at] > 0 && bin < kLongest; ++bin)
          shares.add(bin, bin + 1 == std::min(length, kLongest) ? 1 : 0);
      }
    }
    by_gap.push_back(rates.series(fmt::format("layer {}", layer + 1)));
    lengths.push_back(shares.series(by_gap.back().name));
  }
  if (by_gap.empty()) return "";
  return figure("Share of segments by length",
                chart(Mark::kLine, counted(1, kLongest), "check-ins; the last is 12 or more", lengths)) +
         figure("Share of check-ins that end a segment",
                chart(Mark::kBar, {"<0.5", "<2", "<6", "<24", "<72", "more"}, "hours since the one before", by_gap));
}

std::string trail_of(const Log& log, int32_t user, const Reading& reading) {
  std::vector<std::vector<std::string>> rows{{"time", "place", "category", "segments that end", "attention"}};
  for (size_t at = 0; at < reading.checkins.size(); ++at) {
    const Checkin& checkin = reading.checkins[at];
    std::string ends;
    for (const std::vector<float>& layer : reading.boundaries) ends += layer[at] > 0 ? "■" : "";
    std::string attention = reading.attention.empty() ? "" : fmt::format("{:.3f} ", reading.attention[at]);
    for (int bar = 0; !reading.attention.empty() && bar < std::lround(20 * reading.attention[at]); ++bar)
      attention += "▮";
    rows.push_back({format_time(checkin.time, checkin.offset), log.places[checkin.place].id,
                    log.places[checkin.place].category, ends, attention});
  }
  return figure("The latest check-ins of user " + log.users[user], html_table(rows));
}

}  // namespace

std::string segments_section(const Subject& subject) {
  if (!subject.trained.card.model.starts_with("asppa")) return "";
  const std::vector<Reading> readings = read_windows(subject, subject.some_users(500));
  Means attention(kLookBack);
  for (const Reading& reading : readings) {
    for (size_t back = 0; back < std::min<size_t>(kLookBack, reading.attention.size()); ++back)
      attention.add(back, reading.attention[reading.attention.size() - 1 - back]);
  }
  std::string html = grid(boundary_figures(readings) +
                          figure("Mean attention", chart(Mark::kBar, counted(0, kLookBack), "check-ins before the last",
                                                         {attention.series("attention")})));
  for (const int32_t user : subject.named)
    html += trail_of(subject.split.log, user, read_windows(subject, {user}).front());
  return section("Segments and attention", fmt::format("Over the latest check-ins of {} users.", readings.size()),
                 html);
}

}  // namespace poise
