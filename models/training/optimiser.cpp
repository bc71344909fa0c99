#include "models/training/optimiser.h"

namespace poise {

std::vector<Setting> Optimiser::settings(double rate, double l2) {
  return {Setting::choice("optimiser", {"adam", "sgd"}, "updates only the rows that a step used").in_paper("sgd"),
          Setting::number("learning_rate", rate, {0, 1e9}, "the size of a step")
              .in_paper(0.005)
              .searched({1e-4, 1e-3, 0.005, 0.01}),
          Setting::number("l2", l2, {0, 1e9}, "penalty on the squared weights that a step used")
              .in_paper(1e-4)
              .searched({1e-4, 1e-3, 0.01, 0.1})};
}

Optimiser::Optimiser(Stream& stream, const Settings& settings)
    : Optimiser(stream,
                {settings.text("optimiser") == "adam", settings.number("learning_rate"), settings.number("l2")}) {}

RowSums* Optimiser::train(Matrix<float> weights, bool unit_ball) {
  const auto zeros = [&] { return Tensor<float>(stream_, weights.rows, weights.columns, weights.stride); };
  State& state = states_.emplace_back(State{zeros(), zeros(), RowSums(stream_, weights)});
  tables_.push_back(
      {weights, state.first_moments.matrix(), state.second_moments.matrix(), &state.gradients, unit_ball});
  return &state.gradients;
}

void Optimiser::step(double share_of_rate) {
  stream_.run(UpdateRows{tables_, OptimiserStep::make(options_.adam, options_.rate * share_of_rate, options_.l2,
                                                      ++steps_, options_.decay)});
}

void Optimiser::list_state(StateArchive& archive) {
  archive.keep(steps_);
  for (const State& state : states_) {
    archive.keep(state.first_moments.view());
    archive.keep(state.second_moments.view());
  }
}

double one_cycle(double progress) {
  constexpr double kRise = 0.1;
  return std::min(progress / kRise, (1 - progress) / (1 - kRise));
}

}  // namespace poise
