#include "kernels/selftest/pair_reference.h"
#include "kernels/selftest/temn_reference.h"

namespace poise {
namespace {

using Kind = PairLoss::Kind;

void check_kind(Trial& trial, Kind kind, bool metric, bool linked) {
  PairCase model(trial, metric, linked);
  const HostPairs pairs = trial.pairs();
  const int64_t positives = std::ssize(pairs.users);
  const std::vector<int32_t> lasts = random_lasts(trial, positives, linked);
  const PairScore score = [&](int64_t row, int column) {
    return model.score(pairs.users[row], lasts[row], pairs.places[row][column]);
  };
  const Hinge hinge = hinge_clear_of(pairs, score);
  const auto losses = [&] {
    if (kind == Kind::kHinge) return reference_hinges(pairs, hinge, score);
    std::vector<double> values(positives);
    for (int64_t row = 0; row < positives; ++row) {
      for (int column = 1; column <= trial.sizes.negatives; ++column) {
        if (pairs.places[row][column] == pairs.places[row][0]) continue;
        values[row] += hinge.weight * (kind == Kind::kSquared
                                           ? std::pow(1 - score(row, 0), 2) + 3 * std::pow(score(row, column), 2)
                                           : std::log1p(std::exp(score(row, column) - score(row, 0))));
      }
    }
    return values;
  };
  const View<float> found = trial.upload(std::vector<float>(positives, NAN));
  RowSums* users = trial.sums_for(model.device.users);
  RowSums* places = trial.sums_for(model.device.places);
  RowSums* links = trial.sums_for(model.device.places);
  trial.stream.run(PairLosses{model.device,
                              {kind, hinge, 3},
                              pairs.device,
                              linked ? trial.upload(lasts).data : nullptr,
                              found.data,
                              users->for_this_step(),
                              places->for_this_step(),
                              links->for_this_step()});
  const auto total = [&] { return sum_of(losses()); };
  trial.expect_close("losses", trial.stream.download(found), losses(), 2e-5, 0.1);
  trial.expect_gradient("user gradient", users->download(), model.users, total);
  trial.expect_gradient("place gradient", places->download(), model.places, total);
  trial.expect_gradient("link gradient", links->download(), model.links, total);
}

void check_add_rows(Trial& trial) {
  const Table rows = trial.centred(trial.sizes.history, trial.sizes.dim);
  const std::vector<int32_t> indices = trial.indices(rows.rows, trial.sizes.users);
  Table expected(trial.sizes.users, rows.columns);
  RowSums* sums = trial.sums_for(trial.upload(expected));
  trial.stream.run(AddRows{trial.upload(rows), trial.upload(indices).data, sums->for_this_step()});
  for (int64_t row = 0; row < rows.rows; ++row) {
    for (int at = 0; at < rows.columns; ++at) expected(indices[row], at) += rows(row, at);
  }
  trial.expect_close("added rows", sums->download(), expected.values);
}

}  // namespace

void check_pair_loss(Trial& trial) {
  check_kind(trial, Kind::kSquared, false, false);
  check_kind(trial, Kind::kHinge, true, false);
  check_kind(trial, Kind::kLogistic, true, true);
  check_add_rows(trial);
}

}  // namespace poise
