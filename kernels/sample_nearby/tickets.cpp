#include <algorithm>
#include <cmath>

#include "kernels/sample_nearby/sample_nearby.h"

namespace poise {
namespace {

// Morton order of the unit vector's coordinates, to about 6 m.
uint64_t position_on_curve(Point point) {
  constexpr int kBits = 21;
  uint64_t position = 0;
  for (const float coordinate : {point.x, point.y, point.z}) {
    const auto cell = static_cast<uint64_t>((coordinate + 1.0) / 2 * ((1 << kBits) - 1));
    position <<= 1;
    for (int bit = 0; bit < kBits; ++bit) position |= (cell >> bit & 1) << 3 * bit;
  }
  return position;
}

}  // namespace

Tickets::Tickets(const std::vector<Point>& points, const std::vector<int32_t>& visitors) : middles(points.size()) {
  std::vector<std::pair<uint64_t, int32_t>> order;
  order.reserve(points.size());
  for (const Point point : points) order.emplace_back(position_on_curve(point), order.size());
  std::ranges::sort(order);
  for (const auto& [position, place] : order) {
    const auto count = static_cast<int32_t>(std::lround(std::pow(1.0 + visitors[place], 0.75)));
    middles[place] = static_cast<int32_t>(all.size()) + count / 2;
    all.insert(all.end(), count, {place, std::log(static_cast<float>(count))});
  }
}

}  // namespace poise
