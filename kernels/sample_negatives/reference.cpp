#include <set>

#include "kernels/sample_negatives/sample_negatives.h"
#include "kernels/selftest/trial.h"

namespace poise {

void check_sample_negatives(Trial& trial) {
  const CaseSizes& sizes = trial.sizes;
  HostLists visited = trial.histories(true);
  HostLists unvisited(visited.size());
  for (size_t user = 0; user < visited.size(); ++user) {
    const std::set<int32_t> known(visited[user].begin(), visited[user].end());
    visited[user].assign(known.begin(), known.end());
    for (int32_t place = 0; place < sizes.places; ++place) {
      if (!known.contains(place)) unvisited[user].push_back(place);
    }
  }
  std::vector<int32_t> users = trial.indices(4 * int64_t{sizes.users}, sizes.users);
  users[0] = 0;
  const std::vector<int32_t> positives = trial.indices(std::ssize(users), sizes.places);
  const View<int32_t> out = trial.upload(std::vector<int32_t>(users.size() * sizes.negatives, -1));
  const RandomKey key{trial.random.word(), Purpose::kNegatives, 3};
  constexpr int64_t kFirstIndex = int64_t{1} << 33;
  trial.stream.run(SampleNegatives{trial.upload(users),
                                   trial.upload(positives),
                                   trial.upload(visited),
                                   sizes.places,
                                   key,
                                   kFirstIndex,
                                   {out.data, std::ssize(users), sizes.negatives, sizes.negatives}});

  std::vector<int32_t> expected;
  for (int64_t row = 0; row < std::ssize(users); ++row) {
    const std::vector<int32_t>& choices = unvisited[users[row]];
    for (int column = 0; column < sizes.negatives; ++column) {
      const uint64_t word =
          random_words(key, (kFirstIndex + row) * ((sizes.negatives + 3) / 4) + column / 4).word[column % 4];
      expected.push_back(choices.empty() ? positives[row] : choices[word * choices.size() >> 32]);
    }
  }
  trial.expect("negatives", trial.stream.download(out) == expected);
}

}  // namespace poise
