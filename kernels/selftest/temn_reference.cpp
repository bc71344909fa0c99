#include "kernels/selftest/temn_reference.h"

#include <numeric>

namespace poise {
namespace {

std::vector<Point> random_points(Random& random, int64_t count) {
  std::vector<Point> points(count);
  for (Point& point : points) {
    const int32_t kind = random.below(10);
    if (kind == 0) continue;
    // The city straddles the date line. Far points keep clear of its antipode, where a float32 chord is coarse.
    const double spread = kind == 1 ? 1.2 : 0.003;
    const double latitude = 0.3 + random.uniform(-spread, spread);
    const double longitude = std::numbers::pi + random.uniform(-spread, spread);
    point = {static_cast<float>(std::cos(latitude) * std::cos(longitude)),
             static_cast<float>(std::cos(latitude) * std::sin(longitude)), static_cast<float>(std::sin(latitude)), 1};
  }
  return points;
}

}  // namespace

MemoryReference::MemoryReference(Trial& trial, int64_t mean_rows)
    : means(trial.centred(mean_rows, trial.sizes.dim)),
      places(trial.centred(trial.sizes.places, trial.sizes.dim)),
      // Large keys, so that the attention is far from uniform.
      keys(trial.uniform(trial.sizes.slots, trial.sizes.dim, -2 * std::sqrt(trial.sizes.dim),
                         2 * std::sqrt(trial.sizes.dim))),
      memory(trial.centred(trial.sizes.slots, trial.sizes.dim)) {}

double MemoryReference::score(int64_t row, int32_t place, int32_t key_place) const {
  std::vector<double> attention(keys.rows);
  for (int slot = 0; slot < keys.rows; ++slot) {
    double logit = 0;
    for (int at = 0; at < keys.columns; ++at) logit += means(row, at) * places(key_place, at) * keys(slot, at);
    attention[slot] = std::exp(logit);
  }
  const double total = sum_of(attention);
  double distance = 0;
  for (int at = 0; at < keys.columns; ++at) {
    double relation = 0;
    for (int slot = 0; slot < keys.rows; ++slot) relation += attention[slot] * memory(slot, at);
    distance += std::pow(means(row, at) + relation / total - places(place, at), 2);
  }
  return -distance;
}

GeoReference::GeoReference(Trial& trial, int64_t centre_count, bool logarithmic)
    : locations(random_points(trial.random, trial.sizes.places)),
      centres(random_points(trial.random, centre_count)),
      user_slopes(trial.uniform(trial.sizes.users, 1, -0.2, 0.2)),
      place_slopes(trial.uniform(trial.sizes.places, 1, -0.2, 0.2)),
      shared_slope(trial.uniform(1, 1, -0.3, -0.1)),
      scale{logarithmic, 1.5F} {}

Geography GeoReference::upload(Trial& trial) const {
  return {trial.upload(locations), trial.upload_column(user_slopes), trial.upload_column(place_slopes),
          trial.upload_column(shared_slope), scale};
}

double GeoReference::distance(Point from, Point to) const {
  if (from.known == 0 || to.known == 0) return scale.neutral;
  const double a[] = {from.x, from.y, from.z};
  const double b[] = {to.x, to.y, to.z};
  const double sine = std::hypot(a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]);
  const double angle = std::atan2(sine, a[0] * b[0] + a[1] * b[1] + a[2] * b[2]);
  return scale.logarithmic ? std::log1p(angle * 6371.0088) : angle * 180 / std::numbers::pi;
}

double GeoReference::score(int64_t row, int32_t user, int32_t place) const {
  const double slope = (user < 0 ? 0 : user_slopes(user, 0)) + place_slopes(place, 0) + shared_slope(0, 0);
  return slope * distance(centres[row], locations[place]);
}

std::vector<double> reference_hinges(const HostPairs& pairs, Hinge hinge, const PairScore& score) {
  std::vector<double> losses(pairs.places.size());
  for (int64_t row = 0; row < std::ssize(losses); ++row) {
    const double positive = score(row, 0);
    for (int column = 1; column < std::ssize(pairs.places[row]); ++column) {
      if (pairs.places[row][column] == pairs.places[row][0]) continue;
      losses[row] += hinge.weight * std::max(0.0, hinge.margin + score(row, column) - positive);
    }
  }
  return losses;
}

Hinge hinge_clear_of(const HostPairs& pairs, const PairScore& score) {
  const auto margin_at = [](int64_t index) { return 0.25F + static_cast<float>(index) / 1024; };
  std::vector<double> clearances(64, INFINITY);
  for (int64_t row = 0; row < std::ssize(pairs.places); ++row) {
    for (int column = 1; column < std::ssize(pairs.places[row]); ++column) {
      const double lead = score(row, 0) - score(row, column);
      for (int64_t index = 0; index < std::ssize(clearances); ++index) {
        clearances[index] = std::min(clearances[index], std::abs(margin_at(index) - lead));
      }
    }
  }
  return {margin_at(std::ranges::max_element(clearances) - clearances.begin()), 0.5F};
}

double sum_of(const std::vector<double>& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

}  // namespace poise
