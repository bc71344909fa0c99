#include "kernels/activate/activate.h"
#include "kernels/cpu/team.h"

namespace poise {

void Activate::on_cpu(Stream& stream) const { run_rows(stream, values.rows, *this); }

void ActivateBackward::on_cpu(Stream& stream) const { run_rows(stream, values.rows, *this); }

}  // namespace poise
