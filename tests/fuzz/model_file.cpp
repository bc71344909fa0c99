// Any bytes give a model that recommends, or an Error. This build does not check the CRC.
#include "models/training/model_file.h"

#include "models/catalogue.h"
#include "models/training/recommender.h"
#include "runtime/error.h"
#include "tests/fuzz/memory_file.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  using namespace poise;
  try {
    const ModelFile file(as_file({bytes, size}), catalogue());
    Stream stream({}, 1);
    Log log{{file.census().users[0]}, {file.census().places[0]}, {0, 2}, {{0}, {kHour}}};
    const TrainedModel trained = file.open(stream, log);
    const Question question{0, kDay};
    Recommender(stream, trained, log, {}).answer({&question, 1}, [](const Recommendation& /*list*/) {});
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
