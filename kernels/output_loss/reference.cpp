#include "kernels/output_loss/output_loss.h"
#include "kernels/selftest/temn_reference.h"

namespace poise {

void check_output_loss(Trial& trial) {
  const int width = padded(trial.sizes.dim);
  Table features = trial.centred(trial.sizes.users, width);
  Table weights = trial.uniform(trial.sizes.places, width, -3, 3);
  const std::vector<int32_t> answers = trial.indices(features.rows, trial.sizes.places);
  for (const auto& form : {std::pair{false, Precision::kFp32}, {true, Precision::kFp32}, {false, Precision::kBf16}}) {
    const bool binary = form.first;
    const auto losses = [&] {
      std::vector<double> values(features.rows);
      for (int64_t query = 0; query < features.rows; ++query) {
        double total = 0;
        double answer_odds = 0;
        for (int place = 0; place < weights.rows; ++place) {
          double logit = 0;
          for (int at = 0; at < width; ++at) logit += features(query, at) * weights(place, at);
          const double odds = std::exp(logit);
          if (place == answers[query]) answer_odds = odds;
          total += binary ? -std::log((place == answers[query] ? odds : 1) / (1 + odds)) : odds;
        }
        values[query] = binary ? total : -std::log(answer_odds / total);
      }
      return values;
    };
    const View<float> found = trial.upload(std::vector<float>(features.rows, NAN));
    const OutputLoss op{trial.upload(features),
                        trial.upload(weights),
                        trial.upload(answers).data,
                        binary,
                        form.second,
                        found.data,
                        trial.output(features.rows, width),
                        trial.upload(Table(weights.rows, width)),
                        1};
    trial.stream.run(op);

    const bool exact = form.second == Precision::kFp32;
    const std::string suffix = exact ? "" : ", bf16";
    const auto mean = [&] { return sum_of(losses()) / static_cast<double>(features.rows); };
    trial.expect_close("losses" + suffix, trial.stream.download(found), losses(), exact ? 2e-5 : 1e-2, 1);
    trial.expect_gradient("feature gradient" + suffix, trial.download(op.feature_gradients), features, mean,
                          exact ? 1e-4 : 3e-2);
    trial.expect_gradient("weight gradient" + suffix, trial.download(op.weight_gradients), weights, mean,
                          exact ? 1e-4 : 3e-2);
  }
}

}  // namespace poise
