#include "kernels/selftest/temn_reference.h"
#include "kernels/topic_loss/topic_loss.h"

namespace poise {
namespace {

// Multiples of 1/1024, so that the rows sum to exactly 1.
Table random_mixtures(Trial& trial) {
  constexpr int kParts = 1024;
  Table mixtures(trial.sizes.users, trial.sizes.topics);
  for (int64_t user = 0; user < mixtures.rows; ++user) {
    for (int part = 0; part < kParts; ++part) {
      mixtures(user, trial.random.below(1 + trial.random.below(mixtures.columns))) += 1.0 / kParts;
    }
  }
  return mixtures;
}

}  // namespace

void check_topic_loss(Trial& trial) {
  const CaseSizes& sizes = trial.sizes;
  const int64_t positives = 3 * int64_t{sizes.users} + 1;
  const std::vector<int32_t> users = trial.indices(positives, sizes.users);
  const Table scales = trial.uniform(positives, 1, 0.1, 1);
  const Table targets = random_mixtures(trial);
  const Table earlier_losses = trial.uniform(positives, 1, 0, 1);
  const Table earlier_gradients = trial.centred(positives, sizes.dim);
  Table means = trial.centred(positives, sizes.dim);
  Table weights = trial.uniform(sizes.topics, sizes.dim, -2, 2);
  Table bias = trial.uniform(1, sizes.topics, -1, 1);
  const auto logit = [&](int64_t row, int topic) {
    double sum = bias(0, topic);
    for (int at = 0; at < sizes.dim; ++at) sum += weights(topic, at) * means(row, at);
    return sum;
  };
  // At the kink of the ReLU there is no gradient to check.
  for (int topic = 0; topic < sizes.topics; ++topic) {
    for (int64_t row = 0; row < positives; ++row) {
      if (std::abs(logit(row, topic)) > 1e-5) continue;
      bias(0, topic) = static_cast<float>(bias(0, topic) + 1e-3);
      row = -1;
    }
  }

  // Equations 12 to 14.
  const auto losses = [&] {
    std::vector<double> values = earlier_losses.values;
    for (int64_t row = 0; row < positives; ++row) {
      std::vector<double> odds(sizes.topics);
      for (int topic = 0; topic < sizes.topics; ++topic) odds[topic] = std::exp(std::max(logit(row, topic), 0.0));
      const double total = sum_of(odds);
      for (int topic = 0; topic < sizes.topics; ++topic) {
        values[row] -= scales(row, 0) * targets(users[row], topic) * std::log(odds[topic] / total);
      }
    }
    return values;
  };

  TopicLoss op{trial.upload(users),
               trial.upload_column(scales),
               trial.upload(means),
               trial.upload(targets),
               trial.upload(weights),
               trial.upload(bias),
               trial.upload_column(earlier_losses),
               trial.upload(earlier_gradients)};
  op.weight_gradients = trial.sums_for(op.weights);
  op.bias_gradients = trial.sums_for(op.bias);
  trial.stream.run(op);

  std::vector<float> added = trial.download(op.mean_gradients);
  for (size_t at = 0; at < added.size(); ++at) added[at] -= static_cast<float>(earlier_gradients.values[at]);
  const auto total = [&] { return sum_of(losses()); };
  trial.expect_close("losses", trial.stream.download(op.losses), losses());
  trial.expect_gradient("mean gradient", added, means, total);
  trial.expect_gradient("weight gradient", op.weight_gradients->download(), weights, total);
  trial.expect_gradient("bias gradient", op.bias_gradients->download(), bias, total);
}

}  // namespace poise
