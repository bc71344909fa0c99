#include "models/comparison/bootstrap.h"

#include <algorithm>

#include "runtime/random.h"

namespace poise {

void UserSums::add(std::span<const Query> asked, std::span<const QueryRank> ranks, bool new_only, double share) {
  queries.clear();
  for (size_t index = 0; index < asked.size(); ++index) {
    if (index == 0 || asked[index].user != asked[index - 1].user) queries.push_back(0);
    sums.resize(std::max(sums.size(), queries.size()));
    ++queries.back();
    sums[queries.size() - 1] += share / (new_only ? ranks[index].among_new : ranks[index].among_all);
  }
}

Difference paired_bootstrap(const UserSums& one, const UserSums& other, uint64_t seed) {
  constexpr int kResamples = 2000;
  const int64_t users = std::ssize(one.sums);
  const auto mean_over = [&](const auto& user_at) {
    double sum = 0;
    int64_t queries = 0;
    for (int64_t index = 0; index < users; ++index) {
      const int64_t user = user_at(index);
      sum += one.sums[user] - other.sums[user];
      queries += one.queries[user];
    }
    return sum / static_cast<double>(queries);
  };
  Random random({seed, Purpose::kSample});
  std::vector<double> means(kResamples);
  for (double& mean : means) mean = mean_over([&](int64_t /*index*/) { return random.below(users); });
  std::ranges::sort(means);
  const int64_t on_rarer_side = std::min(std::ranges::upper_bound(means, 0.0) - means.begin(),
                                         means.end() - std::ranges::lower_bound(means, 0.0));
  return {mean_over(std::identity{}), means[kResamples / 40], means[kResamples - 1 - kResamples / 40],
          std::min(2.0 * static_cast<double>(on_rarer_side + 1) / (kResamples + 1), 1.0)};
}

}  // namespace poise
