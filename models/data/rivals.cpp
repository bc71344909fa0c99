#include "models/data/rivals.h"

#include "runtime/random.h"
#include "runtime/threads.h"

namespace poise {

Rivals::Rivals(const Log& log, int count, uint64_t seed, int threads)
    : count_(count), places_(log.users.size() * count), sizes_(log.users.size()) {
  if (count == 0) return;
  std::vector<int32_t> pool;
  const std::vector<int32_t> checkins = log.checkins_per_place();
  for (int32_t place = 0; place < log.place_count(); ++place) {
    if (checkins[place] > 0) pool.push_back(place);
  }
  run_workers(threads, [&](Worker worker) {
    Visits visits(log);
    std::vector<int32_t> drawn_by(log.places.size(), -1);
    const Span users = worker.share(log.user_count());
    for (auto user = static_cast<int32_t>(users.begin); user < users.end; ++user) {
      visits.move_to(log.span_of(user));
      sizes_[user] = std::min(count, static_cast<int32_t>(pool.size() - visits.places().size()));
      Random random({seed, Purpose::kCandidates, static_cast<uint32_t>(user)});
      // Rejection ends soon: a user with few places left has at least as many check-ins as there are places.
      for (int32_t found = 0; found < sizes_[user];) {
        const int32_t place = pool[random.below(std::ssize(pool))];
        if (visits.contains(place) || drawn_by[place] == user) continue;
        drawn_by[place] = user;
        places_[int64_t{user} * count + found++] = place;
      }
    }
  });
}

}  // namespace poise
