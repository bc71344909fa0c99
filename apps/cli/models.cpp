#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "apps/cli/commands.h"
#include "apps/cli/text.h"
#include "models/catalogue.h"
#include "models/training/model_file.h"

namespace poise {
namespace {

std::string describe(const ModelKind& kind) {
  std::vector<std::vector<std::string>> rows{{"", "setting", "default", "paper", "grid", "meaning"}};
  for (const Setting& setting : kind.settings) {
    rows.push_back({"", setting.name, setting.value, setting.paper_value,
                    fmt::format("{}", fmt::join(setting.grid, ",")),
                    setting.help + (setting.kind == Setting::Kind::kChoice ? " (" + setting.allowed() + ")" : "")});
  }
  return kind.name + (kind.name == kDefaultModel ? " (the default): " : ": ") + kind.summary + '\n' +
         (kind.needs_user ? "  It needs a learned user vector, and ranks by popularity for a user that it never saw.\n"
                          : "") +
         (kind.needs_times ? "" : "  It runs on check-ins without times too.\n") +
         (kind.needs_locations ? "  It needs coordinates.\n" : "") +
         (kind.settings.empty() ? "" : table_text(rows, "llllll"));
}

}  // namespace

void models_command(const Invocation& call) {
  const std::span<const ModelKind> kinds =
      call.flags.model.empty() ? catalogue() : std::span(&find_model(call.flags.model), 1);
  Json json;
  std::string text;
  for (const ModelKind& kind : kinds) {
    json[kind.name] = {{"summary", kind.summary},
                       {"needs_times", kind.needs_times},
                       {"needs_user", kind.needs_user},
                       {"needs_locations", kind.needs_locations},
                       {"default", to_json(Settings(kind.settings, Recipe::kDefault))},
                       {"paper", to_json(Settings(kind.settings, Recipe::kPaper))}};
    text += (text.empty() ? "" : "\n") + describe(kind);
  }
  call.console.out << (call.flags.json ? json_text(json) : text);
}

}  // namespace poise
