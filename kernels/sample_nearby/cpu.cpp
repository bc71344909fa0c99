#include "kernels/cpu/team.h"
#include "kernels/sample_nearby/sample_nearby.h"

namespace poise {

void SampleNearby::on_cpu(Stream& stream) const { run_rows(stream, rivals.rows, DrawNearby(*this)); }

}  // namespace poise
