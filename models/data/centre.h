#pragma once

#include <cmath>

#include "kernels/formulas/geography.h"

namespace poise {

// The centre of some places, as the direction of the sum of their unit vectors.
class Centre {
 public:
  void add(Point point, double times = 1) {
    x_ += times * point.x;
    y_ += times * point.y;
    z_ += times * point.z;
  }

  Centre without(Point point) const {
    Centre rest = *this;
    rest.add(point, -1);
    return rest;
  }

  // Unknown if no place had a location, or if they cancel.
  Point point() const {
    const double length = std::sqrt(x_ * x_ + y_ * y_ + z_ * z_);
    if (length < 1e-6) return {};
    return {static_cast<float>(x_ / length), static_cast<float>(y_ / length), static_cast<float>(z_ / length), 1};
  }

 private:
  double x_ = 0;
  double y_ = 0;
  double z_ = 0;
};

}  // namespace poise
