#include "kernels/geo_loss/geo_loss.h"
#include "kernels/selftest/temn_reference.h"

namespace poise {

void check_geo_loss(Trial& trial) {
  for (const bool logarithmic : {true, false}) {
    const HostPairs pairs = trial.pairs();
    GeoReference model(trial, std::ssize(pairs.users), logarithmic);
    const Table earlier_losses = trial.uniform(std::ssize(pairs.users), 1, 0, 1);
    const PairScore score = [&](int64_t row, int column) {
      return model.score(row, pairs.users[row], pairs.places[row][column]);
    };
    const Hinge hinge = hinge_clear_of(pairs, score);
    const auto losses = [&] {
      std::vector<double> values = reference_hinges(pairs, hinge, score);
      for (size_t row = 0; row < values.size(); ++row) values[row] += earlier_losses.values[row];
      return values;
    };

    const Geography geography = model.upload(trial);
    const GeoLoss op{pairs.device,
                     trial.upload(model.centres),
                     geography,
                     hinge,
                     trial.upload_column(earlier_losses),
                     trial.sums_for(geography.user_slopes),
                     trial.sums_for(geography.place_slopes),
                     trial.sums_for(geography.shared_slope)};
    trial.stream.run(op);

    const auto total = [&] { return sum_of(losses()); };
    trial.expect_close("losses", trial.stream.download(op.losses), losses());
    trial.expect_gradient("user gradient", op.user_gradients->download(), model.user_slopes, total);
    trial.expect_gradient("place gradient", op.place_gradients->download(), model.place_slopes, total);
    trial.expect_gradient("shared gradient", op.shared_gradient->download(), model.shared_slope, total);
  }
}

}  // namespace poise
