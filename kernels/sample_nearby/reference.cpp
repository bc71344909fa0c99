#include <algorithm>
#include <cmath>

#include "kernels/sample_nearby/sample_nearby.h"
#include "kernels/selftest/trial.h"

namespace poise {

void check_sample_nearby(Trial& trial) {
  constexpr int kRows = 400;
  constexpr int kColumns = 48;
  std::vector<Point> points(trial.sizes.places);
  for (Point& point : points) point = point_in_town(trial.random);
  const Tickets tickets(points, trial.indices(trial.sizes.places, 9));
  const auto centre = static_cast<int32_t>(std::ranges::max_element(points, {}, &Point::known) - points.begin());
  const Matrix<int32_t> rivals = trial.upload_rows(HostLists(kRows, std::vector<int32_t>(kColumns, -1)));
  const Matrix<float> log_weights = trial.output(kRows, kColumns);
  trial.stream.run(SampleNearby{trial.upload(tickets.all),
                                trial.upload(std::vector(kRows, tickets.middles[centre])).data,
                                {trial.random.word()},
                                rivals,
                                log_weights});
  const std::vector<int32_t> drawn = trial.stream.download(View<int32_t>{rivals.data, int64_t{kRows} * kColumns});
  const std::vector<float> weights = trial.download(log_weights);
  const bool in_range =
      std::ranges::all_of(drawn, [&](int32_t place) { return place >= 0 && place < trial.sizes.places; });
  trial.expect("range", in_range);
  if (!in_range) return;

  // Sums of two functions, one flat and one that falls with distance, against their estimates.
  const auto nearness = [&](int32_t place) { return 1 / (1 + chord_km(points[centre], points[place], 20)); };
  double exact = 0;
  for (int32_t place = 0; place < trial.sizes.places; ++place) exact += nearness(place);
  double count = 0;
  double estimate = 0;
  double unweighted = 0;
  for (size_t at = 0; at < drawn.size(); ++at) {
    count += std::exp(weights[at]) / kRows;
    estimate += std::exp(weights[at]) * nearness(drawn[at]) / kRows;
    unweighted += nearness(drawn[at]) / static_cast<double>(drawn.size());
  }
  trial.report("estimates", std::abs(count / trial.sizes.places - 1), 0.06);
  trial.report("estimates", std::abs(estimate / exact - 1), 0.06);
  if (trial.sizes.places > 500) trial.expect("draws are near", unweighted > 1.2 * exact / trial.sizes.places);
}

}  // namespace poise
