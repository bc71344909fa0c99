// The searches are short and branch-free, so the processor overlaps those of one row.
#include "kernels/cpu/simd.h"
#include "kernels/sample_negatives/sample_negatives.h"

namespace poise {
namespace {

POISE_VECTORISED void sample_rows(const SampleNegatives op, Span rows) {
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    for (int draw = 0; draw < op.draws_per_row(); ++draw) {
      const RandomWords words = op.words(row, draw);
      const int first = draw * RandomWords::kCount;
      for (int at = 0; at < lesser(RandomWords::kCount, op.negatives.columns - first); ++at) {
        op.negatives(row, first + at) = op.negative(row, words.word[at]);
      }
    }
  }
}

}  // namespace

void SampleNegatives::on_cpu(Stream& stream) const {
  run_workers(stream.workers_for(users.size, 128), [&](Worker worker) { sample_rows(*this, worker.share(users.size)); });
}

}  // namespace poise
