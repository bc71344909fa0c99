#pragma once

#include "kernels/operands.h"
#include "models/data/centre.h"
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

}  // namespace poise
