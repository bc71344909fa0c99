#include "apps/cli/inputs.h"
#include "apps/cli/listing.h"
#include "apps/cli/recommending.h"

namespace poise {

void recommend_command(const Invocation& call) {
  check_output(call.flags, call.flags.out);
  Recommending recommending(call);
  Listing listing(call, recommending.log(), recommending.reasons());
  recommending.answer(call, [&](const std::string& user, const std::string& time, const Recommendation& list) {
    listing.add(user, time, list);
  });
  listing.finish();
}

}  // namespace poise
