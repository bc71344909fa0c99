#include "kernels/cpu/team.h"
#include "kernels/time_gates/time_gates.h"

namespace poise {

void TimeGates::on_cpu(Stream& stream) const { run_rows(stream, timings.rows, *this); }

void TimeGatesBackward::on_cpu(Stream& stream) const { run_rows(stream, weight_terms.rows, *this); }

}  // namespace poise
