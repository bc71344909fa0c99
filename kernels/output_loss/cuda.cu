// loss = normaliser - the answer's logit. Per tile of queries: a cuBLAS product for the logits, a warp per query that
// turns them into gradients in place, and two products more. Bound by the tensor cores, then by L2 bandwidth.
#include "kernels/cuda/team.cuh"
#include "kernels/mat_mul/mat_mul.h"
#include "kernels/output_loss/output_loss.h"

namespace poise {
namespace {

struct LogitsToGradients {
  Matrix<float> logits;
  const int32_t* answers;
  bool binary;
  float scale;
  float* losses;

  __device__ __forceinline__ void operator()(WarpTeam team, int64_t query) const {
    float* row = logits.row(query);
    const float answer_logit = row[answers[query]];
    float normaliser = 0;
    if (binary) {
      normaliser = team.sum(logits.columns, [&](int at) {
        const float logit = row[at];
        row[at] = scale * sigmoid(logit);
        return softplus(logit);
      });
    } else {
      const float top = team.maximum(logits.columns, [&](int at) { return row[at]; });
      const float total = team.sum(logits.columns, [&](int at) { return fast_exp(row[at] - top); });
      team.each(logits.columns, [&, factor = scale / total](int at) { row[at] = factor * fast_exp(row[at] - top); });
      normaliser = top + fast_log(total);
    }
    team.once([&] {
      row[answers[query]] -= scale;
      losses[query] = normaliser - answer_logit;
    });
  }
};

}  // namespace

void OutputLoss::on_cuda(Stream& stream) const {
  const Matrix<float> tile = stream.scratch<float>(tile_rows(), static_cast<int>(weights.rows));
  for_tiles(tile.rows, [&](Span queries) {
    const Matrix<float> logits = tile.slice({0, queries.size()});
    stream.run(MatMul{{features.slice(queries)}, {weights, true}, logits, precision});
    launch_rows(stream, kName, logits.rows,
                LogitsToGradients{logits, answers + queries.begin, binary, scale(), losses + queries.begin});
    stream.run(MatMul{{logits, true}, {features.slice(queries)}, weight_gradients, precision, true});
    stream.run(MatMul{{logits}, {leading_weights()}, feature_gradients.slice(queries), precision});
  });
}

}  // namespace poise
