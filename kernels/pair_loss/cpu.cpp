#include "kernels/cpu/core_team.h"
#include "kernels/pair_loss/program.h"

namespace poise {

void PairLosses::on_cpu(Stream& stream) const { run_blocks(stream, LearnPairs{*this}.groups(), LearnPairs{*this}); }

void AddRows::on_cpu(Stream& stream) const { run_blocks(stream, ceil_div(rows.rows, kGroup), *this); }

}  // namespace poise
