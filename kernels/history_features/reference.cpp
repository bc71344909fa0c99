// A naive recount, with every feature written out.
#include <algorithm>
#include <cmath>
#include <span>

#include "kernels/history_features/history_features.h"
#include "kernels/selftest/trial.h"

namespace poise {
namespace {

struct Visit {
  int32_t place;
  Point point;
  int64_t second;
  double log_gap;

  int32_t category() const { return place % 3; }
  int32_t day() const { return static_cast<int32_t>(second / 86400); }
  int32_t weekday() const { return day() % 7; }
  float hour() const { return static_cast<float>(second % 86400) / 3600; }
};
using History = std::span<const Visit>;

// How much one visit counts in each of the sums. `now` is the query as a visit.
std::vector<double> weights_of(History history, int step, const Visit& now, bool timed) {
  const int last = static_cast<int>(history.size()) - 1;
  const Visit& visit = history[step];
  const Visit* before = step > 0 ? &history[step - 1] : nullptr;
  const Visit* clock = timed ? &visit : before;
  const auto flag = [](bool holds) { return holds ? 1.0 : 0.0; };
  const auto bell = [](double x, double width) { return std::exp(-x * x / (2 * width * width)); };
  const auto hours = [&](double width) {
    return bell(clock != nullptr ? std::remainder(clock->hour() - now.hour(), 24.0) : 12, width);
  };
  const auto days = [&](double span) {
    return std::exp(static_cast<double>(visit.second - now.second) / 86400 / span);
  };
  const auto steps = [&](double rate) { return std::exp(rate * (step - last)); };
  const auto near = [&](double km) {
    return before != nullptr ? std::exp(-chord_km(now.point, before->point, 12) / km) : 0;
  };
  const double weekday = flag(clock != nullptr && clock->weekday() == now.weekday());
  const double kind = flag(clock != nullptr && (clock->weekday() > 4) == (now.weekday() > 4));
  const double gap = !timed ? 1 : before != nullptr ? bell(visit.log_gap - now.log_gap, 1) : 0;
  const double follows = flag(before != nullptr && before->place == history[last].place);
  return {1,
          3 * steps(0.03),
          10 * days(1),
          3 * days(7),
          3 * days(40),
          3 * flag(visit.day() == now.day()),
          5 * hours(0.7),
          3 * hours(2),
          10 * hours(1) * days(20),
          10 * hours(1.5) * weekday,
          5 * hours(1.5) * kind,
          10 * hours(0.25) * kind * days(60),
          3 * weekday,
          3 * kind * steps(0.01),
          5 * gap,
          3 * follows,
          10 * follows * steps(0.03),
          10 * follows * gap,
          10 * follows * hours(2),
          5 * follows * flag(step > 1 && history[step - 2].place == history[last - 1].place),
          5 * near(1),
          10 * near(2) * gap * hours(3),
          3 * flag(before != nullptr && before->category() == history[last].category()),
          3 * flag(step < last && history[step + 1].place == history[last].place)};
}

struct Recount {
  std::vector<int32_t> places;
  std::vector<Point> anchors;
  std::vector<double> features = std::vector<double>(kFeatures);  // the maxima first

  Recount(History history, const Visit& now, bool timed) : anchors{now.point} {
    std::vector<std::vector<int>> visits;  // per slot, latest first
    for (int step = static_cast<int>(history.size()) - 1; step >= 0; --step) {
      const size_t slot = std::ranges::find(places, history[step].place) - places.begin();
      if (slot == kMostSlots) continue;
      if (slot == places.size()) {
        places.push_back(history[step].place);
        visits.emplace_back();
      }
      visits[slot].push_back(step);
    }
    while (anchors.size() < kAnchors) anchors.push_back(next_anchor(history, visits));
    for (size_t slot = 0; slot < visits.size(); ++slot) {
      std::vector<double> sums(kStepsSince);
      for (const int step : visits[slot])
        std::ranges::transform(sums, weights_of(history, step, now, timed), sums.begin(), std::plus{});
      const Visit& latest = history[visits[slot].front()];
      const auto last = static_cast<double>(history.size() - 1);
      sums.insert(sums.end(), {last - visits[slot].front(), static_cast<double>(now.second - latest.second) / 3600,
                               static_cast<double>(slot), last - visits[slot].back(), slot == 0 ? 10.0 : 0.0});
      for (const Point anchor : anchors) sums.push_back((1 + 10 * chord_km(anchor, latest.point, 3)) / 31 - 1);
      for (int at = 0; at < kFeatures; ++at) {
        features.push_back(std::log1p(sums[at]) / 2);
        features[at] = std::max(features[at], features.back());
      }
    }
  }

  Point next_anchor(History history, const std::vector<std::vector<int>>& visits) const {
    Point best = anchors.back();
    size_t most = 0;
    for (const std::vector<int>& steps : visits) {
      const Point point = history[steps[0]].point;
      const bool taken = std::any_of(anchors.begin() + 1, anchors.end(),
                                     [&](Point anchor) { return chord_km(anchor, point, 3) <= 1; });
      if (taken || point.known == 0 || chord_km(anchors[0], point, 3) >= 50 || steps.size() <= most) continue;
      best = point;
      most = steps.size();
    }
    return best;
  }
};

Steps stage_steps(Trial& trial, const std::vector<Visit>& visits) {
  const int count = static_cast<int>(visits.size());
  HostLists whole(Steps::kWholeCount, std::vector<int32_t>(count + 2 * Steps::kMargin));
  Table real(Steps::kRealCount, count + 2 * Steps::kMargin);
  for (int step = 0; step < count; ++step) {
    const Visit& visit = visits[step];
    const auto steps_to_same = [&](int direction) {
      int steps = 1;
      for (int at = step + direction; steps < kMostSteps && (at < 0 || at >= count || visits[at].place != visit.place);
           at += direction)
        ++steps;
      return steps;
    };
    int row = 0;
    for (const int32_t value : {visit.place, visit.category(), static_cast<int32_t>(visit.second), visit.day(),
                                visit.weekday(), steps_to_same(-1), steps_to_same(1)}) {
      whole[row++][Steps::kMargin + step] = value;
    }
    row = 0;
    for (const float value : {visit.hour(), static_cast<float>(visit.log_gap), visit.point.x, visit.point.y,
                              visit.point.z, visit.point.known}) {
      real(row++, Steps::kMargin + step) = value;
    }
  }
  return {trial.upload_rows(whole), trial.upload(real)};
}

// Half of the visits go to a few places, and the clock passes 2^31 seconds.
std::vector<Visit> make_visits(Trial& trial, int count) {
  std::vector<Point> points(trial.sizes.places);
  for (Point& point : points) point = point_in_town(trial.random);
  points.back() = {0, 0, 1, 1};
  std::vector<Visit> visits;
  for (int64_t second = (int64_t{1} << 31) - 200'000; std::ssize(visits) < count;) {
    const int32_t place =
        trial.random.below(trial.random.below(2) == 0 ? std::min(trial.sizes.places, 4) : trial.sizes.places);
    const int32_t gap = trial.random.below(1 << (6 + trial.random.below(12)));
    visits.push_back({place, points[place], second += gap, std::log(60.0 + gap)});
  }
  return visits;
}

}  // namespace

void check_history_features(Trial& trial) {
  const int queries = trial.sizes.users;
  const int longest = std::min(trial.sizes.history, kMostSteps);
  const std::vector<Visit> visits = make_visits(trial, longest + 30);
  std::vector<Moment> moments;
  std::vector<Recount> recounts;
  for (int query = 0; query < queries; ++query) {
    const int length = query == 1 ? 0 : query % 4 < 2 ? longest : 1 + trial.random.below(std::min(longest, 20));
    const int end = length + 1 + trial.random.below(20);
    const bool timed = query % 3 != 2;
    Visit now = visits[timed ? end : end - 1];
    now.point = visits[end - 1].point;
    moments.push_back({{Steps::kMargin + end - length, Steps::kMargin + end},
                       now.point,
                       static_cast<int32_t>(now.second),
                       now.day(),
                       now.weekday(),
                       now.hour(),
                       static_cast<float>(now.log_gap),
                       timed});
    recounts.emplace_back(History(visits).subspan(end - length, length), now, timed);
  }
  const std::vector<float> table = FeatureTable::values();
  const View<Recall> recalls = trial.upload(std::vector<Recall>(queries));
  const Matrix<float> features = trial.output(int64_t{queries} * HistoryFeatures::kRowsPerQuery, kFeatures);
  trial.stream.run(HistoryFeatures{stage_steps(trial, visits),
                                   trial.upload(moments),
                                   {trial.upload(table).data, FeatureTable::kRows, kFeatures, kFeatures},
                                   recalls.data,
                                   features});
  int64_t first = 0;
  auto expected = recounts.begin();
  for (const Recall& recall : trial.stream.download(recalls)) {
    trial.expect("places", std::ranges::equal(std::span(recall.places, recall.slots), expected->places));
    trial.expect("anchors", std::ranges::equal(recall.anchors, expected->anchors, {}, &Point::x, &Point::x));
    trial.expect_close("features", trial.download(features.slice({first, first + 1 + recall.slots})),
                       (expected++)->features);
    first += HistoryFeatures::kRowsPerQuery;
  }
}

}  // namespace poise
