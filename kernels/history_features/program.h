#pragma once

#include "kernels/block_program.h"
#include "kernels/history_features/history_features.h"

namespace poise {

struct DescribeHistory : HistoryFeatures {
  struct Workspace {
    Matrix<float> costs;    // [kCostCount, steps]
    Matrix<float> weights;  // [steps, kFeatures]: what a visit adds to each sum
    int32_t* latest;        // per slot, its latest step within the history
    float* keys;            // per slot, its claim to be an anchor

    POISE_INLINE Workspace(Carver& carver, const DescribeHistory& /*program*/)
        : costs(carver.matrix(kCostCount, kMostSteps)),
          weights(carver.matrix(kMostSteps, kFeatures)),
          latest(carver.array<int32_t>(kMostSlots)),
          keys(carver.array<float>(kMostSlots)) {}
  };

  template <class Team>
  POISE_ROW void operator()(Team team, int64_t query, const Workspace& work) const {
    const Moment moment = moments[query];
    Recall& recall = recalls[query];
    const Matrix<float> rows = features.slice({query * kRowsPerQuery + 1, (query + 1) * kRowsPerQuery});
    team.once([&] { find_slots(moment, work.latest, recall); });
    find_costs(team, moment, work.costs);
    const Matrix<float> weights = work.weights.slice({0, moment.history.size()});
    team.multiply(transposed(work.costs), table.slice({0, kCostCount}), weights);
    team.each(static_cast<int>(weights.rows) * kFeatures,
              [&](int at) { weights.data[at] = fast_exp(-weights.data[at]); });
    team.rows(recall.slots, [&](auto lanes, int slot) { sum_visits(lanes, moment, work, slot, rows.row(slot)); });
    for (int anchor = 0; anchor < kAnchors; ++anchor) place_anchor(team, moment, work, anchor, recall, rows);
    team.cells(recall.slots, kFeatures, [&](int slot, int at) {
      rows(slot, at) = 0.5F * fast_log(1 + table(FeatureTable::kScaleRow, at) * rows(slot, at)) -
                       table(FeatureTable::kCentreRow, at);
    });
    team.rows(1, [&, maxima = features.row(query * kRowsPerQuery)](auto lanes, int /*row*/) {
      lanes.each(kFeatures, [&](int at) { maxima[at] = 0; });
      for (int slot = 0; slot < recall.slots; ++slot)
        lanes.each(kFeatures, [&](int at) { maxima[at] = greater(maxima[at], rows(slot, at)); });
    });
  }

 private:
  POISE_INLINE const int32_t* whole(Steps::Whole row, const Moment& moment) const {
    return steps.whole.row(row) + moment.history.begin;
  }
  POISE_INLINE const float* real(Steps::Real row, const Moment& moment) const {
    return steps.real.row(row) + moment.history.begin;
  }

  POISE_INLINE static float seconds_between(int32_t from, int32_t to) {
    return fabsf(static_cast<float>(static_cast<int32_t>(static_cast<uint32_t>(to) - static_cast<uint32_t>(from))));
  }

  // Whether a step is its place's latest cannot be predicted, so there is no branch on it.
  POISE_INLINE void find_slots(const Moment& moment, int32_t* latest, Recall& recall) const {
    const auto length = static_cast<int>(moment.history.size());
    const int32_t* later = whole(Steps::kLater, moment);
    int slots = 0;
    for (int step = length - 1; step >= 0 && slots < kMostSlots; --step) {
      latest[slots] = step;
      slots += static_cast<int>(step + later[step] >= length);
    }
    recall.slots = slots;
  }

  template <class Team>
  POISE_ROW void find_costs(Team team, const Moment& moment, Matrix<float> costs) const {
    const int last = static_cast<int>(moment.history.size()) - 1;
    const int32_t* places = whole(Steps::kPlaceIndex, moment);
    const int32_t* categories = whole(Steps::kCategoryIndex, moment);
    // With the time hidden, a visit is matched by the time of its predecessor.
    const int back = moment.timed ? 0 : 1;
    const float* hours = real(Steps::kHourOfDay, moment) - back;
    const int32_t* weekdays = whole(Steps::kWeekday, moment) - back;
    const auto flag = [](bool holds) { return pick(holds, 1, 0); };
    team.each(padded(last + 1), [&, place = places[last], before = places[last - 1],
                                 category = categories[last]](int step) {
      constexpr float kFar = 12;  // for a predecessor that lies outside the history
      const float apart = fabsf(hours[step] - moment.hour);
      const float hours_apart = pick(step < back, kFar, pick(apart > 12, 24 - apart, apart));
      const float gaps_apart = pick(step < 1, kFar, real(Steps::kLogGap, moment)[step] - moment.log_gap);
      const float km = sqrtf(squared_chord_km(moment.from, steps.point(moment.history.begin - 1 + step), kFar));
      costs.row(kStepsAgo)[step] = static_cast<float>(last - step);
      costs.row(kDaysAgo)[step] = seconds_between(whole(Steps::kSeconds, moment)[step], moment.second) * (1.F / 86400);
      costs.row(kOtherDay)[step] = flag(whole(Steps::kDayNumber, moment)[step] != moment.day);
      costs.row(kHoursApartSquared)[step] = hours_apart * hours_apart;
      costs.row(kOtherWeekday)[step] = pick(step < back, 1, flag(weekdays[step] != moment.weekday));
      costs.row(kOtherKindOfDay)[step] =
          pick(step < back, 1, fabsf(flag(weekdays[step] > 4) - flag(moment.weekday > 4)));
      costs.row(kGapsApartSquared)[step] = static_cast<float>(1 - back) * gaps_apart * gaps_apart;
      costs.row(kNotAfterLast)[step] = pick(step < 1, 1, flag(places[step - 1] != place));
      costs.row(kNotAfterSecondLast)[step] = pick(step < 2, 1, flag(places[step - 2] != before));
      costs.row(kKmFromPredecessor)[step] = pick(step < 1, kFar * kFar, km);
      costs.row(kNotAfterLastCategory)[step] = pick(step < 1, 1, flag(categories[step - 1] != category));
      costs.row(kNotBeforeLast)[step] = pick(step >= last, 1, flag(places[step + 1] != place));
    });
  }

  // Features lie along the lanes, and the visits of one place are a linked list.
  template <class Lanes>
  POISE_ROW void sum_visits(Lanes lanes, const Moment& moment, const Workspace& work, int slot, float* sums) const {
    const int latest = work.latest[slot];
    int first = latest;
    lanes.each(kFeatures, [&](int at) { sums[at] = 0; });
    for (int step = latest; step >= 0; step -= whole(Steps::kEarlier, moment)[step]) {
      lanes.each(kFeatures, [&, own = work.weights.row(step)](int at) { sums[at] += own[at]; });
      first = step;
    }
    lanes.once([&] {
      sums[kStepsSince] = work.costs(kStepsAgo, latest);
      sums[kHoursSince] = 24 * work.costs(kDaysAgo, latest);
      sums[kPlacesSince] = static_cast<float>(slot);
      sums[kStepsSinceFirst] = work.costs(kStepsAgo, first);
      sums[kIsLast] = slot == 0 ? 1 : 0;
    });
  }

  // A later anchor is the most visited place of the city that is not at an earlier one, but for where the user is;
  // the latest wins a tie. Where there is none, the anchor before it is repeated.
  template <class Team>
  POISE_ROW void place_anchor(Team team, const Moment& moment, const Workspace& work, int anchor, Recall& recall,
                              Matrix<float> rows) const {
    const int slots = recall.slots;
    const auto point_of = [&](int slot) { return steps.point(moment.history.begin + work.latest[slot]); };
    Point point = moment.from;
    if (anchor > 0) {
      const auto best = static_cast<int>(team.maximum(kMostSlots, [&](int slot) { return work.keys[slot]; }));
      point = best > 0 ? point_of(kMostSlots - 1 - best % kMostSlots) : recall.anchors[anchor - 1];
    }
    team.each(kMostSlots, [&](int slot) {
      if (slot == 0) recall.anchors[anchor] = point;
      if (slot >= slots) {
        work.keys[slot] = 0;
        return;
      }
      const Point own = point_of(slot);
      const float km = sqrtf(squared_chord_km(point, own, kNeutralKm));
      rows(slot, kKmFromLast + anchor) = km;
      if (anchor > 0) {
        work.keys[slot] = pick(km > kSpotKm, work.keys[slot], 0);
        return;
      }
      recall.places[slot] = whole(Steps::kPlaceIndex, moment)[work.latest[slot]];
      work.keys[slot] =
          pick(km < kCityKm, own.known * (rows(slot, 0) * kMostSlots + static_cast<float>(kMostSlots - 1 - slot)), 0);
    });
  }
};

}  // namespace poise
