#include "kernels/cpu/core_team.h"
#include "kernels/history_features/program.h"

namespace poise {

void HistoryFeatures::on_cpu(Stream& stream) const { run_blocks(stream, moments.size, DescribeHistory{*this}); }

}  // namespace poise
