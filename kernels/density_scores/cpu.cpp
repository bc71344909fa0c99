#include "kernels/cpu/core_team.h"
#include "kernels/density_scores/density_scores.h"

namespace poise {

void AddActivity::on_cpu(Stream& stream) const { run_blocks(stream, blocks(), *this); }

void ChainScores::on_cpu(Stream& stream) const { run_blocks(stream, tile.scores.rows, *this); }

}  // namespace poise
