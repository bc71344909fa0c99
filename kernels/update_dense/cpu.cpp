#include "kernels/cpu/team.h"
#include "kernels/update_dense/update_dense.h"

namespace poise {

void UpdateDense::on_cpu(Stream& stream) const {
  run_passes(stream, [&](int64_t rows, const auto& program) { run_rows(stream, rows, program); });
}

}  // namespace poise
