#include "kernels/mat_mul/mat_mul.h"
#include "kernels/selftest/trial.h"

namespace poise {

void check_mat_mul(Trial& trial) {
  // Each of the three dimensions takes its turn at being the long one.
  const int sizes[] = {std::min(trial.sizes.places, 901), std::min(trial.sizes.dim, 97), trial.sizes.users};
  for (int form = 0; form < 8; ++form) {
    const int rows = sizes[form % 3];
    const int inner = sizes[(form + 1) % 3];
    const int columns = sizes[(form + 2) % 3];
    const bool turn_left = form % 2 == 1;
    const bool turn_right = form / 2 % 2 == 1;
    const bool add = form % 3 == 0;
    const Table left = turn_left ? trial.uniform(inner, rows, -1, 1) : trial.uniform(rows, inner, -1, 1);
    const Table right = turn_right ? trial.uniform(columns, inner, -1, 1) : trial.uniform(inner, columns, -1, 1);
    Table expected = add ? trial.uniform(rows, columns, -1, 1) : Table(rows, columns);
    const Matrix<float> result = add ? trial.upload(expected) : trial.output(rows, columns);
    trial.stream.run(MatMul{{trial.upload(left), turn_left},
                            {trial.upload(right), turn_right},
                            result,
                            form < 4 ? Precision::kFp32 : Precision::kBf16,
                            add});
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; ++column) {
        for (int at = 0; at < inner; ++at) {
          expected(row, column) +=
              (turn_left ? left(at, row) : left(row, at)) * (turn_right ? right(column, at) : right(at, column));
        }
      }
    }
    trial.expect_close(form < 4 ? "fp32" : "bf16", trial.download(result, false), expected.values,
                       form < 4 ? 2e-5 : 1e-2, 1);
  }
}

}  // namespace poise
