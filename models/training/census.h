#pragma once

#include <limits>
#include <string>
#include <vector>

#include "models/data/log.h"

namespace poise {

// The users and places that a model knows, and what its training part showed of them.
struct Census {
  static constexpr Instant kNever = std::numeric_limits<Instant>::min();

  std::vector<Place> places;
  std::vector<int32_t> checkins;            // per place
  std::vector<int32_t> visitors;            // per place
  std::vector<bool> is_new;                 // per place: added after training, so that its parameters mean nothing
  std::vector<std::string> dropped_places;  // sorted IDs that the protocol filtered out

  std::vector<std::string> categories;  // sorted; those of the places that training knew

  std::vector<std::string> users;
  std::vector<Instant> last_times;   // per user, of the last training check-in, or kNever
  std::vector<int32_t> last_places;  // per user

  Census() = default;
  Census(const Log& training, std::vector<std::string> dropped);

  int32_t place_count() const { return static_cast<int32_t>(places.size()); }
  int32_t user_count() const { return static_cast<int32_t>(users.size()); }

  std::vector<Point> points() const;  // of the places
  void list_categories();

  // Gives the census and `log` one list of places, the union of both. Returns the new index of each former place.
  std::vector<int32_t> share_places_with(Log& log);

  // Whether training reached this check-in. `user` is an index here, or -1.
  bool covers(int32_t user, const Checkin& checkin) const {
    return user >= 0 && std::pair(checkin.time, checkin.place) <= std::pair(last_times[user], last_places[user]);
  }
};

}  // namespace poise
