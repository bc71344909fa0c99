#include "kernels/cpu/core_team.h"
#include "kernels/habit_loss/program.h"

namespace poise {

void HabitLoss::on_cpu(Stream& stream) const {
  const LearnQuery program(stream, *this);
  run_row_span(program.turned, {0, 2 * kUnits});
  run_blocks(stream, network.cues.size, program);
}

}  // namespace poise
