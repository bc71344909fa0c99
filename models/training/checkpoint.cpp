#include "models/training/checkpoint.h"

#include <fmt/format.h>
#include <zlib.h>

#include "models/training/model_file.h"
#include "runtime/error.h"

namespace poise {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* kFormat = "poise checkpoint";
constexpr const char* kFormatVersion = "1";

std::string fingerprint(const Log& log) {
  uLong crc = 0;
  const auto add = [&](const void* bytes, size_t size) { crc = crc32_z(crc, static_cast<const Bytef*>(bytes), size); };
  for (const std::string& user : log.users) add(user.c_str(), user.size() + 1);
  for (const Place& place : log.places) {
    add(place.id.c_str(), place.id.size() + 1);
    add(place.category.c_str(), place.category.size() + 1);
    if (place.location.known()) add(&place.location, sizeof place.location);
  }
  add(log.offsets.data(), log.offsets.size() * sizeof(int64_t));
  std::vector<int64_t> words;  // a Checkin has padding
  for (int32_t user = 0; user < log.user_count(); ++user) {
    words.assign(1, 0);
    for (const Checkin& one : log.slice(log.span_of(user)))
      words.insert(words.end(), {one.time, (int64_t{one.place} << 24) + one.offset * 4 + static_cast<int>(one.part)});
    add(words.data(), words.size() * sizeof(int64_t));
  }
  return fmt::format("{} check-ins with CRC {:08x}", log.checkins.size(), crc);
}

void list_state(const Checkpoint::Run& run, Safetensors& file, StateArchive::Direction direction) {
  StateArchive archive(run.stream, file, direction);
  for (const Parameter& parameter : run.trained.model->parameters()) archive.keep(parameter.values.view());
  run.learner.list_state(archive);
}

}  // namespace

Checkpoint::Checkpoint(std::filesystem::path path, const ModelCard& card, const Log& log, std::optional<int> epochs)
    : path_(std::move(path)), identity_(to_json(card)) {
  for (const char* key : {"settings", "curve", "best_epoch"}) identity_.erase(key);
  identity_.update(to_json(card.settings));
  identity_.update(
      {{"epochs", epochs ? Json(*epochs) : Json("until validation stops improving")}, {"data", fingerprint(log)}});
}

void Checkpoint::restore(const Run& run) const {
  if (!std::filesystem::exists(path_)) return;
  const auto damaged = [&](const char* cause) {
    return InputError(
        fmt::format("{} is not a sound checkpoint ({}); leave out --resume to start anew", path_.string(), cause));
  };
  try {
    Safetensors file = Safetensors::read(path_);
    if (file.metadata["format"] != kFormat || file.metadata["format_version"] != kFormatVersion)
      throw DamagedFile("another program or a later poise wrote it");
    const Json saved = Json::parse(file.metadata["identity"]);
    for (const auto& [key, value] : saved.items()) {
      if (const Json now = identity_.value(key, Json()); now != value) {
        throw InputError(fmt::format(
            "cannot resume from {}: its {} was {} and is now {}; repeat the first command, or leave out --resume",
            path_.string(), key, value.dump(), now.dump()));
      }
    }
    read_progress(Json::parse(file.metadata["card"]), run.trained.card);
    list_state(run, file, StateArchive::Direction::kRestore);
    for (const Parameter& parameter : run.trained.model->parameters()) {
      run.best_weights.push_back(
          file.get<float>("best." + parameter.name, {parameter.values.rows() * parameter.values.columns()}));
    }
  } catch (const DamagedFile& error) {
    throw damaged(error.what());
  } catch (const Json::exception&) {
    throw damaged("its card cannot be read");
  }
}

void Checkpoint::save(const Run& run, bool forced) {
  if (!forced && since_saved_.seconds() < seconds_to_wait_) return;
  const Stopwatch writing;
  Safetensors file;
  file.metadata = {{"format", kFormat},
                   {"format_version", kFormatVersion},
                   {"identity", identity_.dump()},
                   {"card", to_json(run.trained.card).dump()}};
  list_state(run, file, StateArchive::Direction::kSave);
  for (size_t index = 0; index < run.best_weights.size(); ++index) {
    const std::vector<float>& best = run.best_weights[index];
    file.lend("best." + run.trained.model->parameters()[index].name, best.data(), std::ssize(best));
  }
  file.write(path_);
  seconds_to_wait_ = 20 * writing.seconds();
  since_saved_ = {};
}

}  // namespace poise
