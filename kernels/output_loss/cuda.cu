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
  OutputLoss::Kind kind;
  float scale;
  float* losses;

  __device__ __forceinline__ void operator()(WarpTeam team, int64_t query) const {
    float* row = logits.row(query);
    const float answer_logit = row[answers[query]];
    float normaliser = 0;
    const bool ranking = kind == OutputLoss::Kind::kRanking;
    float pull = 1;
    if (kind != OutputLoss::Kind::kSoftmax) {
      const Pair sums = team.sum(logits.columns, [&](int at) {
        const float logit = row[at] - (ranking ? answer_logit : 0);
        row[at] = scale * sigmoid(logit);
        return Pair{softplus(logit), sigmoid(logit)};
      });
      normaliser = sums.first;
      if (ranking) pull = sums.second;
    } else {
      const float top = team.maximum(logits.columns, [&](int at) { return row[at]; });
      const float total = team.sum(logits.columns, [&](int at) { return fast_exp(row[at] - top); });
      team.each(logits.columns, [&, factor = scale / total](int at) { row[at] = factor * fast_exp(row[at] - top); });
      normaliser = top + fast_log(total);
    }
    team.once([&] {
      row[answers[query]] -= pull * scale;
      losses[query] = ranking ? normaliser / static_cast<float>(logits.columns) : normaliser - answer_logit;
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
                LogitsToGradients{logits, answers + queries.begin, kind, scale(), losses + queries.begin});
    stream.run(MatMul{{logits, true}, {features.slice(queries)}, weight_gradients, precision, true});
    stream.run(MatMul{{logits}, {leading_weights()}, feature_gradients.slice(queries), precision});
  });
}

}  // namespace poise
