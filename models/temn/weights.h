#pragma once

#include "kernels/operands.h"
#include "runtime/tensor.h"

namespace poise {

// What TEMN's scorer and learner share.
struct TemnWeights {
  Tensor<float>& places;            // [places, dim]
  Tensor<float>& keys;              // [slots, dim]
  Tensor<float>& memory;            // [slots, dim]
  Tensor<float>& topic_weights;     // [topics, dim]
  Tensor<float>& topic_bias;        // [1, topics]
  Tensor<float>& user_slopes;       // [users]
  Tensor<float>& place_slopes;      // [places]
  Tensor<float>& shared_slope;      // [1]
  Tensor<float>& neutral_distance;  // [1]: the mean in training, which stands in where a location is unknown

  std::vector<Point> points;  // [places]
  Tensor<Point> locations;    // the same on the device
  bool by_run = false;
  bool logarithmic = true;
  float geo_weight = 0;

  Geography geography() const {
    return {locations.view(),
            user_slopes.view(),
            place_slopes.view(),
            shared_slope.view(),
            {logarithmic, neutral_distance.download().front()}};
  }
};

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
