#pragma once

#include "models/training/model.h"

namespace poise {

// A model that needs a learned vector for each user. It ranks by popularity for a user that it never saw, and puts
// places that it never saw last.
class UserModel : public Model {
 public:
  UserModel(Stream& stream, const Census& census);

  void score(const ScoreRequest& request) final;

 protected:
  // An unknown user is given as user 0.
  virtual void score_users(const ScoreRequest& request, const std::vector<int32_t>& users) = 0;

  Stream& stream() const { return stream_; }
  const std::vector<Point>& points() const { return points_; }
  View<const Point> locations() const { return locations_.view(); }
  View<const float> offsets() const { return offsets_.view(); }  // for the scores of places
  bool is_new(int32_t place) const { return is_new_[place]; }
  bool has_new_places() const { return has_new_places_; }

 private:
  Stream& stream_;
  std::vector<bool> is_new_;
  bool has_new_places_;
  std::vector<Point> points_;
  Tensor<Point> locations_;
  Tensor<float> offsets_;
  Tensor<float> popularity_;
};

}  // namespace poise
