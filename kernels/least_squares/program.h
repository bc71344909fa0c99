#pragma once

#include "kernels/least_squares/least_squares.h"

namespace poise {

struct SolveRow : SolveFactors {
  struct Workspace {
    float* residual;
    float* direction;
    float* product;

    POISE_INLINE Workspace(Carver& carver, const SolveRow& program)
        : residual(carver.array<float>(program.factors.stride)),
          direction(carver.array<float>(program.factors.stride)),
          product(carver.array<float>(program.factors.stride)) {}
  };

  template <class Team>
  POISE_ROW void operator()(Team team, int64_t row, const Workspace& work) const {
    const int width = factors.stride;
    float* own = factors.row(row);
    const auto dot = [&](const float* one, const float* other) {
      return team.sum(width, [&](int at) { return one[at] * other[at]; });
    };
    // The system's matrix times `vector`, less `targets` times the visits' part of the right side.
    const auto apply = [&](const float* vector, float targets) {
      team.multiply(as_row(vector), gram, one_row(work.product, width));
      team.each(width, [&](int at) { work.product[at] += l2 * vector[at]; });
      const Span entries = visits.columns.span(row);
      for (int64_t entry = entries.begin; entry < entries.end; ++entry) {
        const float* other = others.row(visits.columns.values[entry]);
        const float extra = visits.weight(entry);
        const float factor =
            extra * dot(other, vector) - targets * (1 + extra - extra * geography[visits.index(entry)]);
        team.each(width, [&](int at) { work.product[at] += factor * other[at]; });
      }
    };
    apply(own, 1);
    team.each(width, [&](int at) { work.direction[at] = work.residual[at] = -pulls(row, at) - work.product[at]; });
    float norm = dot(work.residual, work.residual);
    for (int step = 0; step < steps && norm > 1e-20F; ++step) {
      apply(work.direction, 0);
      team.each(width, [&, length = norm / dot(work.direction, work.product)](int at) {
        own[at] += length * work.direction[at];
        work.residual[at] -= length * work.product[at];
      });
      const float next = dot(work.residual, work.residual);
      team.each(width, [&](int at) { work.direction[at] = work.residual[at] + next / norm * work.direction[at]; });
      norm = next;
    }
  }
};

struct FitUser : FitActivity {
  struct Workspace {
    float* targets;  // b
    float* next;

    POISE_INLINE Workspace(Carver& carver, const FitUser& /*program*/)
        : targets(carver.array<float>(kSpots)), next(carver.array<float>(kSpots)) {}
  };

  template <class Team>
  POISE_ROW void operator()(Team team, int64_t user, const Workspace& work) const {
    const Span own = cells.span(user);
    const Span visited = visits.columns.span(user);
    const auto count = static_cast<int>(own.size());
    float* x = activities + own.begin;
    const auto dot = [&](auto lanes, const float* other) {
      return lanes.sum(users.stride, [&, p = users.row(user)](int at) { return p[at] * other[at]; });
    };
    team.rows(count, [&](auto lanes, int spot) {
      const float pull = dot(lanes, cell_sums.row(cells.values[own.begin + spot]));
      lanes.once([&] { work.targets[spot] = -pull - l1; });
    });
    for (int64_t visit = visited.begin; visit < visited.end; ++visit) {
      const Span near = influences.columns.span(visit);
      const float factor = 1 + visits.weight(visit) * (1 - dot(team, places.row(visits.columns.values[visit])));
      team.items(static_cast<int>(near.size()), [&](int at) {
        work.targets[influences.columns.values[near.begin + at]] += factor * influences.weight(near.begin + at);
      });
    }
    for (int step = 0; step < steps; ++step) {
      team.items(count, [&](int spot) {
        const Pair found = times(curvature, own.begin + spot, x);
        work.next[spot] = greater(x[spot] - (found.first - work.targets[spot]) / found.second, 0.F);
      });
      team.items(count, [&](int spot) { spots[user * kSpots + spot].known = x[spot] = work.next[spot]; });
    }
    team.items(static_cast<int>(visited.size()),
               [&](int at) { geography[visited.begin + at] = times(influences, visited.begin + at, x).first; });
    float loss = 0;
    for (int64_t visit = visited.begin; visit < visited.end; ++visit) {
      const float error = 1 - geography[visit] - dot(team, places.row(visits.columns.values[visit]));
      loss += error * error / static_cast<float>(visited.size());
    }
    team.once([&] { losses[user] = loss; });
  }

 private:
  // A row's product with x, and its sum.
  POISE_INLINE static Pair times(const Sparse& matrix, int64_t row, const float* x) {
    Pair sums;
    const Span entries = matrix.columns.span(row);
    for (int64_t entry = entries.begin; entry < entries.end; ++entry) {
      sums = {sums.first + matrix.weight(entry) * x[matrix.columns.values[entry]], sums.second + matrix.weight(entry)};
    }
    return sums;
  }
};

}  // namespace poise
