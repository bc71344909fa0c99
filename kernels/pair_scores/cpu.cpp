#include "kernels/cpu/team.h"
#include "kernels/pair_scores/pair_scores.h"

namespace poise {

void PairFactors::on_cpu(Stream& stream) const { run_rows(stream, factors.rows, *this); }

void FinishPairScores::on_cpu(Stream& stream) const { run_rows(stream, tile.scores.rows, *this); }

}  // namespace poise
