#include "kernels/cpu/core_team.h"
#include "kernels/least_squares/program.h"

namespace poise {

void SparseProduct::on_cpu(Stream& stream) const { run_rows(stream, result.rows, *this); }

void SolveFactors::on_cpu(Stream& stream) const { run_blocks(stream, factors.rows, SolveRow{*this}); }

void FitActivity::on_cpu(Stream& stream) const { run_blocks(stream, users.rows, FitUser{*this}); }

}  // namespace poise
