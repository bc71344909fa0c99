#pragma once

#include "kernels/formulas/density.h"
#include "models/data/sparse.h"

namespace poise {

// GeoMF's geography, none of which changes in training. Cells are the cubes of a grid through the earth that hold a
// place, and a user's spots are the cells that the user visited most. FitActivity has the notation.
struct ActivityMap {
  ActivityMap(const Log& training, const std::vector<Point>& points, float cell_km, Bump bump, float confidence);

  std::vector<Point> centres;  // of the cells: the mean of their places
  SparseRows reach;            // per place, y at the cells
  SparseRows visits;           // per user, w - 1 at the distinct places
  PackedLists spots;           // per user, cells
  SparseRows influences;
  SparseRows curvature;

 private:
  std::vector<int32_t> find_cells(const std::vector<Point>& points, float cell_km, Bump bump);
  SparseRows overlaps() const;
};

}  // namespace poise
