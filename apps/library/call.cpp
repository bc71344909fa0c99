#include "apps/library/call.h"

#include <fmt/core.h>

#include <utility>

#include "apps/cli/inputs.h"

namespace poise {

LibraryCall::LibraryCall(const std::string& command, const ModelFile* model, const Data& data, const Options& options,
                         const Notes& notes)
    : LibraryCall({}, notes) {
  given_ = {model, data.table_};
  Options all = options;
  if (data.cleaned_) {
    given_ = {model, nullptr, &data.cleaned_->log, &data.cleaned_->read_options};
    const Options& earlier = data.cleaned_->options;
    std::ranges::copy_if(earlier, std::back_inserter(all),
                         [](const auto& option) { return option.first != "threads" && option.first != "quiet"; });
  }
  std::vector<std::string> arguments{"--json"};
  for (const auto& [name, value] : all) {
    if (value.empty()) throw InputError("the value of " + name + " is empty");
    arguments.push_back(fmt::format("--{}={}", name, value));
  }
  if (model != nullptr) arguments.emplace_back("the model");
  arguments.emplace_back("the data");
  flags_ = parse_flags(command, arguments);
  if (data.paths_.empty()) throw InputError("name a file of check-ins");
  flags_.data = data.paths_;
}

int LibraryCall::overflow(int character) {
  if (character != '\n') {
    line_ += static_cast<char>(character);
  } else if (const std::string line = std::exchange(line_, ""); notes_) {
    notes_(line);
  }
  return character;
}

Data Data::read(const Options& options, const Notes& notes) const {
  LibraryCall call("inspect", nullptr, *this, options, notes);
  ModelCard card;
  apply_flags(call.flags(), card);
  ReadReport report;
  Data result(paths_);
  result.cleaned_ =
      std::make_shared<Cleaned>(Cleaned{options, call.flags().read, read_checkins(call.invocation(), card, report)});
  return result;
}

}  // namespace poise
