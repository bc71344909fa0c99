// Windows and units give a CPU all the parallelism it can use, so time runs in order, which is the least work.
#include "kernels/cpu/team.h"
#include "kernels/gated_scan/gated_scan.h"

namespace poise {
namespace {

POISE_VECTORISED void scan_forward(const Stack& stack, int layer, int64_t window) {
  for (int step = 0; stack.reaches(window, step); ++step)
    stack.step_forward<ScanCell>(VectorTeam{}, stack.site(layer, window, step));
}

POISE_VECTORISED void scan_backward(const Stack& stack, int layer, int64_t window) {
  const auto last = static_cast<int>(stack.offsets[window + 1] - stack.offsets[window]) - 1;
  for (int step = last; step >= 0; --step)
    stack.step_backward<ScanCell>(VectorTeam{}, stack.site(layer, window, step), step == last);
}

void for_windows(Stream& stream, const Stack& stack, int layer, void (*scan)(const Stack&, int, int64_t)) {
  run_workers(stream.workers_for(stack.windows(), 1), [&](Worker worker) {
    for (int64_t window = worker.index; window < stack.windows(); window += worker.count) scan(stack, layer, window);
  });
}

}  // namespace

void GatedScan::on_cpu(Stream& stream) const { for_windows(stream, stack, layer, scan_forward); }
void GatedScanBackward::on_cpu(Stream& stream) const { for_windows(stream, stack, layer, scan_backward); }

}  // namespace poise
