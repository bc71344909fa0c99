#include "kernels/gather_rows/gather_rows.h"
#include "kernels/selftest/trial.h"

namespace poise {

void check_gather_rows(Trial& trial) {
  const int width = padded(trial.sizes.dim);
  const Table table = trial.centred(trial.sizes.places, width);
  std::vector<int32_t> indices = trial.indices(trial.sizes.history, std::min(trial.sizes.places, 20) + 1);
  for (int32_t& index : indices) --index;
  const Table upstream = trial.centred(std::ssize(indices), width);
  const int32_t* staged = trial.upload(indices).data;
  const Matrix<float> rows = trial.output(upstream.rows, width);
  const Matrix<float> sums = trial.upload(table);
  trial.stream.run(GatherRows{sums, staged, rows});
  trial.stream.run(
      ScatterRows{trial.upload(upstream), staged, trial.upload(ScatterRows::Link::chain(indices)).data, sums});

  Table expected_rows(upstream.rows, width);
  Table expected_sums = table;
  for (int64_t row = 0; row < upstream.rows; ++row) {
    for (int at = 0; at < width && indices[row] >= 0; ++at) {
      expected_rows(row, at) = table(indices[row], at);
      expected_sums(indices[row], at) += upstream(row, at);
    }
  }
  trial.expect_close("rows", trial.download(rows), expected_rows.values, 0);
  trial.stream.run(GatherRows{trial.upload(table), staged, rows, true});
  for (double& value : expected_rows.values) value *= 2;
  trial.expect_close("added rows", trial.download(rows), expected_rows.values, 0);
  trial.expect_close("sums", trial.download(sums), expected_sums.values);
}

}  // namespace poise
