#include "kernels/cpu/team.h"
#include "kernels/gather_rows/gather_rows.h"

namespace poise {

void GatherRows::on_cpu(Stream& stream) const { run_rows(stream, rows.rows, *this); }

void ScatterRows::on_cpu(Stream& stream) const { run_rows(stream, rows.rows, *this); }

}  // namespace poise
