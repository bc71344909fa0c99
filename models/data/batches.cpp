#include "models/data/batches.h"

namespace poise {

Groups make_groups(const Log& training, bool by_run, Random random) {
  std::vector<std::pair<int32_t, Span>> sources;
  for (int32_t user = 0; user < training.user_count(); ++user) {
    for (Span rest = training.span_of(user); !rest.empty(); rest.begin = sources.back().second.end) {
      sources.emplace_back(user, by_run ? training.first_run(rest) : rest);
    }
  }
  random.shuffle(sources);
  Groups groups;
  Visits visits(training);
  for (const auto& [user, checkins] : sources) {
    visits.move_to(checkins);
    if (visits.places().size() < 2) continue;
    groups.places.append(visits.places());
    groups.users.resize(groups.places.values.size(), user);
  }
  return groups;
}

std::vector<Span> plan_batches(const std::vector<int64_t>& offsets, int64_t size, Random random) {
  const int64_t groups = std::ssize(offsets) - 1;
  std::vector<Span> batches;
  // No batch is much under half the size: Adam takes a full step on however little evidence.
  int64_t target = size / 2 + 1 + random.below(size);
  for (int64_t first = 0; first < groups; target = size) {
    int64_t end =
        std::lower_bound(offsets.begin() + first, offsets.end() - 1, offsets[first] + target) - offsets.begin();
    if (offsets.back() - offsets[end] < size / 2) end = groups;
    batches.push_back({first, end});
    first = end;
  }
  random.shuffle(batches);
  return batches;
}

}  // namespace poise
