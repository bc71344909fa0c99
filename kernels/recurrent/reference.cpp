#include <numeric>

#include "kernels/recurrent/recurrent.h"
#include "kernels/selftest/stack_reference.h"

namespace poise {
namespace {

constexpr int kEmbedding = 48;

void check_cell(Trial& trial, CellKind cell, StackReference::Kind kind, Precision precision = Precision::kFp32) {
  StackReference model(trial, kind);
  Table embedded = trial.uniform(model.tokens, kEmbedding, -1, 1);
  std::vector<Table> weights;
  RecurrentBackward op{{cell, precision, model.upload(trial), trial.upload(embedded)},
                       trial.output(model.tokens, kEmbedding)};
  for (int layer = 0; layer < model.layers; ++layer) {
    const int width = Recurrent::input_width(cell, layer, model.layers, kEmbedding, model.hidden);
    op.forward.weights[layer] = trial.upload(weights.emplace_back(trial.centred(model.gate_width(), width)));
    op.forward.inputs[layer] = trial.output(model.tokens, width);
    op.weight_gradients[layer] = trial.upload(Table(weights[layer].rows, width));
  }
  const auto gates = [&](int layer, int64_t token, std::vector<double> input, std::vector<double> below,
                         const std::vector<double>& above) {
    if (layer == 0) below.assign(&embedded(token, 0), &embedded(token, 0) + kEmbedding);
    input.insert(input.end(), below.begin(), below.end());
    if (layer + 1 < model.layers) input.insert(input.end(), above.begin(), above.end());
    input.push_back(1);
    std::vector<double> result(weights[layer].rows);
    for (int64_t row = 0; row < weights[layer].rows; ++row)
      result[row] = std::inner_product(input.begin(), input.end(), &weights[layer](row, 0), 0.0);
    return result;
  };

  // Inference skips more than training does, and must give the same states.
  Recurrent inference = op.forward;
  inference.stack = model.upload(trial);
  inference.stack.training = false;
  trial.stream.run(inference);
  trial.stream.run(op.forward);
  const int top = model.layers - 1;
  trial.expect("inference", trial.download(inference.stack.layers[top].states) ==
                                trial.download(op.forward.stack.layers[top].states));

  const bool exact = precision == Precision::kFp32;
  model.replay(trial, op.forward.stack, gates, exact ? 2e-5 : 3e-2);
  trial.stream.run(op);
  const auto loss = [&] { return model.loss(gates); };
  const double tolerance = exact ? 1e-4 : 3e-2;
  if (model.timed())
    trial.expect_gradient("timing gradient", trial.download(op.forward.stack.layers[0].timings), model.timings, loss);
  trial.expect_gradient(exact ? "input gradient" : "input gradient, bf16", trial.download(op.embedded_gradients),
                        embedded, loss, tolerance);
  for (int layer = 0; layer < model.layers; ++layer) {
    trial.expect_gradient(exact ? "weight gradient" : "weight gradient, bf16",
                          trial.download(op.weight_gradients[layer]), weights[layer], loss, tolerance);
  }
}

}  // namespace

void check_recurrent(Trial& trial) {
  using Kind = StackReference::Kind;
  check_cell(trial, CellKind::kLstm, Kind::kLstm);
  check_cell(trial, CellKind::kBoundary, Kind::kExact);
  check_cell(trial, CellKind::kBoundary, Kind::kExact, Precision::kBf16);
  check_cell(trial, CellKind::kTimeLstm, Kind::kTimeLstm);
  check_cell(trial, CellKind::kStgn, Kind::kStgn);
  check_cell(trial, CellKind::kPlain, Kind::kPlain);
}

}  // namespace poise
