#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "apps/cli/inputs.h"
#include "apps/cli/text.h"
#include "apps/report/sections.h"
#include "models/training/model_file.h"

namespace poise {

void report_command(const Invocation& call) {
  const Flags& flags = call.flags;
  const std::string path = flags.out.empty() ? "report.html" : flags.out;
  check_output(flags, path);
  std::string experiments;
  for (const std::string& file : flags.results_files) experiments += experiment_section(file);
  const std::shared_ptr<const ModelFile> file = model_file_of(call);
  ModelCard card = file->card();
  apply_flags(flags, card);
  Split split = read_split(call, card);
  const std::unique_ptr<Stream> stream = open_stream(call);
  TrainedModel trained = file->open(*stream, split.log);
  trained.card = card;
  Subject subject{*stream, trained, split};
  for (const std::string& id : flags.users) {
    subject.named.push_back(find_id(split.log.users, id));
    if (subject.named.back() < 0)
      throw InputError(
          fmt::format("under protocol {}, {} has no user {}", card.protocol, flags.data_name(), in_quotes(id)));
  }
  std::string settings;
  for (const Setting& setting : card.settings.all()) settings += fmt::format(", {}={}", setting.name, setting.value);
  std::string html = paragraph(fmt::format("{} check-ins by {} users, and {} places. Recipe {}, seed {}{}.",
                                           split.log.checkins.size(), split.log.users.size(), split.log.places.size(),
                                           recipe_name(card.recipe), card.seed, settings)) +
                     curves_section(card);
  for (const auto make : {accuracy_section, reasons_section, patterns_section, segments_section}) html += make(subject);
  OutputFile output(path);
  output.write(page("poise: " + card.model, html + experiments));
  output.commit();
  call.note("wrote " + path);
  if (flags.json) call.console.out << json_text({{"out", path}});
}

}  // namespace poise
