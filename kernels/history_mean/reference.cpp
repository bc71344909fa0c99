#include <numeric>

#include "kernels/history_mean/history_mean.h"
#include "kernels/selftest/trial.h"

namespace poise {
namespace {

std::vector<double> reference_means(const Table& table, const HostLists& histories, bool leave_out) {
  std::vector<double> means;
  for (const std::vector<int32_t>& history : histories) {
    const auto size = static_cast<double>(history.size());
    std::vector<double> sum(table.columns);
    for (const int32_t place : history) {
      for (int at = 0; at < table.columns; ++at) sum[at] += table(place, at);
    }
    if (!leave_out) {
      for (const double total : sum) means.push_back(size > 0 ? total / size : 0);
      continue;
    }
    for (const int32_t place : history) {
      for (int at = 0; at < table.columns; ++at)
        means.push_back(size > 1 ? (sum[at] - table(place, at)) / (size - 1) : 0);
    }
  }
  return means;
}

}  // namespace

void check_history_mean(Trial& trial) {
  const int dim = trial.sizes.dim;
  Table table = trial.centred(trial.sizes.places, dim);
  const Matrix<float> device_table = trial.upload(table);
  const HostLists histories = trial.histories(false);
  // A batch is a slice of longer lists, whose offsets do not start at zero.
  HostLists with_prefix = histories;
  with_prefix.insert(with_prefix.begin(), {0, 0, 0});
  const Lists lists = trial.upload(with_prefix).slice({1, std::ssize(with_prefix)});

  int64_t entries = 0;
  for (const bool leave_out : {false, true}) {
    const std::vector<double> expected = reference_means(table, histories, leave_out);
    entries = std::ssize(expected) / dim;
    const Matrix<float> means = trial.output(entries, dim);
    trial.stream.run(HistoryMean{device_table, lists, leave_out, means});
    trial.expect_close(leave_out ? "leave-one-out means" : "means", trial.download(means), expected);
  }

  const Table upstream = trial.uniform(entries, dim, -1, 1);
  RowSums* gradients = trial.sums_for(device_table);
  trial.stream.run(HistoryMeanBackward{lists, trial.upload(upstream), gradients});
  trial.expect_gradient("table gradient", gradients->download(), table, [&] {
    const std::vector<double> means = reference_means(table, histories, true);
    return std::inner_product(means.begin(), means.end(), upstream.values.begin(), 0.0);
  });
}

}  // namespace poise
