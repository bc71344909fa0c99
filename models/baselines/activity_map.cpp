#include "models/baselines/activity_map.h"

#include <array>
#include <map>
#include <utility>

#include "kernels/density_scores/density_scores.h"
#include "models/data/centre.h"

namespace poise {
namespace {

using Cube = std::array<int32_t, 3>;

Cube cube_of(Point point, double km) {
  const auto index = [&](float coordinate) {
    return static_cast<int32_t>(std::floor(coordinate * kEarthRadiusKm / km));
  };
  return {index(point.x), index(point.y), index(point.z)};
}

// Sums by column, which it hands over in the order of their first use.
class Accumulator {
 public:
  explicit Accumulator(size_t columns) : sums_(columns) {}

  void add(int32_t column, float value) {
    if (sums_[column] == 0 && value > 0) used_.push_back(column);
    sums_[column] += value;
  }
  void move_to(SparseRows& rows) {
    for (const int32_t column : used_) rows.add(column, std::exchange(sums_[column], 0));
    rows.columns.close_list();
    used_.clear();
  }

 private:
  std::vector<float> sums_;
  std::vector<int32_t> used_;
};

template <class Body>
void for_entries(const SparseRows& rows, int64_t row, const Body& body) {
  for (int64_t entry = rows.span(row).begin; entry < rows.span(row).end; ++entry)
    body(rows.columns.values[entry], rows.weights[entry]);
}

}  // namespace

// Returns each place's cell, or -1.
std::vector<int32_t> ActivityMap::find_cells(const std::vector<Point>& points, float cell_km, Bump bump) {
  std::map<Cube, std::vector<int32_t>> members;
  for (int32_t place = 0; place < std::ssize(points); ++place) {
    if (points[place].known > 0) members[cube_of(points[place], cell_km)].push_back(place);
  }
  const double reach_km = std::sqrt(bump.most_squared_km);
  std::vector<int32_t> cell_of(points.size(), -1);
  std::map<Cube, std::vector<int32_t>> nearby;  // the cells within reach of each cube of a coarser grid
  for (const auto& [cube, places] : members) {
    Centre centre;
    for (const int32_t place : places) {
      centre.add(points[place]);
      cell_of[place] = static_cast<int32_t>(centres.size());
    }
    const auto [x, y, z] = cube_of(centres.emplace_back(centre.point()), reach_km);
    for (int side = 0; side < 27; ++side)
      nearby[{x + side % 3 - 1, y + side / 3 % 3 - 1, z + side / 9 - 1}].push_back(cell_of[places[0]]);
  }
  for (const Point point : points) {
    for (const int32_t cell : nearby[cube_of(point, reach_km)]) {
      if (const float influence = bump(centres[cell], point); influence > 0) reach.add(cell, influence);
    }
    reach.columns.close_list();
  }
  return cell_of;
}

// Y'Y
SparseRows ActivityMap::overlaps() const {
  const Transposed by_cell(reach.columns, std::ssize(centres));
  Accumulator sums(centres.size());
  SparseRows result;
  for (int64_t cell = 0, entry = 0; cell < std::ssize(centres); ++cell) {
    for (const int32_t place : by_cell.lists[cell]) {
      const float own = reach.weights[by_cell.sources[entry++]];
      for_entries(reach, place, [&](int32_t other, float influence) { sums.add(other, own * influence); });
    }
    sums.move_to(result);
  }
  return result;
}

ActivityMap::ActivityMap(const Log& training, const std::vector<Point>& points, float cell_km, Bump bump,
                         float confidence) {
  constexpr size_t kSpots = AddActivity::kSpots;
  const std::vector<int32_t> cell_of = find_cells(points, cell_km, bump);
  const SparseRows shared = overlaps();
  std::vector<int32_t> spot_of(centres.size(), -1);
  std::vector<Accumulator> rows(kSpots, Accumulator(kSpots));
  Visits own(training);
  for (int32_t user = 0; user < training.user_count(); ++user) {
    own.move_to(training.span_of(user));
    std::map<int32_t, int32_t> counts;
    for (size_t index = 0; index < own.places().size(); ++index) {
      visits.add(own.places()[index], confidence * std::log1p(static_cast<float>(own.counts()[index])));
      if (cell_of[own.places()[index]] >= 0) counts[cell_of[own.places()[index]]] += own.counts()[index];
    }
    visits.columns.close_list();
    std::vector<int32_t> cells;
    cells.reserve(counts.size());
    for (const auto& [cell, count] : counts) cells.push_back(cell);
    std::ranges::sort(cells, {}, [&](int32_t cell) { return std::pair(-counts[cell], cell); });
    cells.resize(std::min(cells.size(), kSpots));
    spots.append(cells);
    for (int32_t spot = 0; spot < std::ssize(cells); ++spot) spot_of[cells[spot]] = spot;
    for_entries(visits, user, [&](int32_t place, float extra) {
      for_entries(reach, place, [&](int32_t cell, float influence) {
        if (spot_of[cell] >= 0) influences.add(spot_of[cell], influence);
      });
      influences.columns.close_list();
      const int64_t visit = influences.columns.count() - 1;
      for_entries(influences, visit, [&](int32_t spot, float one) {
        for_entries(influences, visit,
                    [&](int32_t other_spot, float other) { rows[spot].add(other_spot, extra * one * other); });
      });
    });
    for (const int32_t cell : cells) {
      Accumulator& row = rows[spot_of[cell]];
      row.add(spot_of[cell], 1e-6F);  // a centre may be out of reach of its own places
      for_entries(shared, cell, [&](int32_t other, float overlap) {
        if (spot_of[other] >= 0) row.add(spot_of[other], overlap);
      });
      row.move_to(curvature);
    }
    for (const int32_t cell : cells) spot_of[cell] = -1;
  }
}

}  // namespace poise
