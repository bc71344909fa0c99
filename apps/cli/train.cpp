#include <fmt/core.h>

#include "apps/cli/inputs.h"
#include "apps/cli/progress.h"
#include "apps/cli/results.h"
#include "models/catalogue.h"
#include "models/training/model_file.h"

namespace poise {

void train_command(const Invocation& call) {
  const Flags& flags = call.flags;
  const ModelCard card = new_card(flags, flags.model, flags.recipe, flags.settings);
  const ModelKind& kind = find_model(card.model);
  const std::string path = flags.out.empty() ? "model.safetensors" : flags.out;
  check_output(flags, path);

  const Stopwatch loading;
  const Split split = read_split(call, card);
  Results results{.data = DataCounts(split), .load_seconds = loading.seconds(), .just_trained = true};
  if (split.validation.empty() && split.test.empty()) {
    throw InputError(fmt::format("protocol {} finds no queries in {}; it needs users with more check-ins",
                                 card.protocol, flags.data));
  }
  if (split.test.empty())
    call.note("note: there are no test queries; a row that is also in an earlier part stays there");
  const std::unique_ptr<Stream> stream = open_stream(call);
  const Evaluator evaluator(*stream, split.log, card);
  const auto with_progress = [&](const auto& action) {
    Progress progress(call);
    return action(TrainOptions{flags.epochs, [&](const EpochReport& report) { progress.show(report); }});
  };

  TrainedModel trained = with_progress([&](const TrainOptions& options) {
    return train(*stream, kind, card, split, evaluator, options, results.seconds);
  });
  measure_results(*stream, trained, split, evaluator, results);
  if (flags.final) {
    call.note("training anew on all the data; the metrics are those of the model before this");
    trained = with_progress([&](const TrainOptions& options) {
      return retrain_on_all(*stream, kind, trained.card, split, options, results.seconds);
    });
  }
  save_model(trained, path);
  call.note(trained.card.curve.size() > 1
                ? fmt::format("saved epoch {} of {} to {}", trained.card.best_epoch, trained.card.curve.size(), path)
                : "saved " + path);
  print_results(call, trained.card, stream->device(), results);
}

}  // namespace poise
