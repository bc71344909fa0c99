#include <numeric>

#include "apps/report/patterns.h"

namespace poise {
namespace {

using Vector = std::vector<double>;

// softmax(max(weights x + bias, floor))
Vector softmax_of(const std::vector<float>& weights, const Vector& input, const std::vector<float>& bias,
                  double floor) {
  Vector values(weights.size() / input.size());
  for (size_t row = 0; row < values.size(); ++row) {
    values[row] = std::max(
        std::inner_product(input.begin(), input.end(), &weights[row * input.size()], bias.empty() ? 0.0 : bias[row]),
        floor);
  }
  const double top = std::ranges::max(values);
  double sum = 0;
  for (double& value : values) sum += value = std::exp(value - top);
  for (double& value : values) value /= sum;
  return values;
}

// Means over the users whose largest pattern is this one.
struct Group {
  double users = 0;
  Vector attention;
  Vector network_mixture;
  Vector sampler_mixture;
  double slope = 0;

  void add(Vector& mean, const auto& values, double weight = 1) const {
    mean.resize(values.size());
    for (size_t at = 0; at < mean.size(); ++at) mean[at] += weight * values[at] / users;
  }
};

std::vector<Group> group_users(const Subject& subject, const Log& training, const Patterns& patterns) {
  const std::vector<float> places = subject.weights("places").download();
  const std::vector<float> keys = subject.weights("keys").download();
  const std::vector<float> head = subject.weights("topic_weights").download();
  const std::vector<float> bias = subject.weights("topic_bias").download();
  const std::vector<float> slopes = subject.weights("user_slopes").download();
  const int64_t dim = subject.weights("places").columns();
  const PackedLists visited = sorted_visits(training);
  const auto mixture_of = [&](int32_t user) {
    return std::span(patterns.user_mixtures).subspan(size_t{1} * user * patterns.count, patterns.count);
  };
  std::vector<Group> groups(patterns.count);
  const auto group_of = [&](int32_t user) -> Group& {
    return groups[std::ranges::max_element(mixture_of(user)) - mixture_of(user).begin()];
  };
  std::vector<int32_t> users = subject.some_users(3000);
  std::erase_if(users, [&](int32_t user) { return visited[user].empty(); });
  for (const int32_t user : users) ++group_of(user).users;
  for (const int32_t user : users) {
    Group& group = group_of(user);
    const double share = 1 / static_cast<double>(visited[user].size());
    Vector mean(dim);
    for (const int32_t place : visited[user]) {
      for (int64_t at = 0; at < dim; ++at) mean[at] += share * places[place * dim + at];
    }
    for (const int32_t place : visited[user]) {
      Vector product = mean;
      for (int64_t at = 0; at < dim; ++at) product[at] *= places[place * dim + at];
      group.add(group.attention, softmax_of(keys, product, {}, -HUGE_VAL), share);
    }
    group.add(group.network_mixture, softmax_of(head, mean, bias, 0));
    group.add(group.sampler_mixture, mixture_of(user));
    if (const int32_t known = find_id(subject.trained.census.users, training.users[user]); known >= 0)
      group.slope += slopes[known] / group.users;
  }
  return groups;
}

}  // namespace

std::string memory_section(const Subject& subject, const Log& training, const Patterns& patterns) {
  const std::vector<Group> groups = group_users(subject, training, patterns);
  const std::vector<float> place_slopes = subject.weights("place_slopes").download();
  std::vector<Series> attention;
  std::vector<Series> mixtures{{"topic model"}, {"memory network"}};
  std::vector<Series> slopes{{"users' preference"}, {"places' influence"}};
  for (const int topic : patterns.shown) {
    const Group& group = groups[topic];
    const bool shown = group.users >= 3;  // a mean of fewer is nearly one person
    attention.push_back({Patterns::name(attention.size()), shown ? group.attention : Vector{}});
    mixtures[0].values.push_back(shown ? group.sampler_mixture[topic] : NAN);
    mixtures[1].values.push_back(shown ? group.network_mixture[topic] : NAN);
    slopes[0].values.push_back(shown ? group.slope : NAN);
    double& influence = slopes[1].values.emplace_back();
    for (size_t place = 0; place < place_slopes.size(); ++place)
      influence += place_slopes[place] * patterns.place_given_topic[place * patterns.count + topic];
  }
  const std::vector<std::string> labels = counted(1, static_cast<int>(patterns.shown.size()));
  const bool has_geography = subject.trained.card.settings.has("geo_weight");
  return section(
      "The memory network by pattern",
      "Users are grouped by their largest pattern. A lower slope means a stronger wish for nearness.",
      grid(figure("Attention over memory slots", heat_map(attention, "slots")) +
           (has_geography ? figure("Slope of the score in distance", chart(Mark::kBar, labels, "pattern", slopes))
                          : "") +
           figure("The pattern's share of its users' mixtures", chart(Mark::kBar, labels, "pattern", mixtures))));
}

}  // namespace poise
