// Small, quick runs of any model in the catalogue.
#pragma once

#include "models/catalogue.h"
#include "models/data/city.h"
#include "models/training/model_file.h"
#include "models/training/scorer.h"
#include "models/training/trainer.h"
#include "tests/support/fixtures.h"

namespace poise {

// The executor is a thousand times slower than a device, and gets a smaller city.
inline Split small_split(const Stream& stream, std::string_view protocol = "time") {
  return split_log(make_city(stream.device().is_cuda() ? CitySize{130, 14, 20} : CitySize{3000, 80, 90}, 1, 1),
                   find_protocol(protocol));
}

// Small enough for the executor.
inline ModelCard quick_card(const ModelKind& kind, std::string_view protocol = "time",
                            Recipe recipe = Recipe::kDefault) {
  ModelCard card{kind.name, recipe, Settings(kind.settings, recipe), std::string(protocol)};
  for (const auto& [name, value] : {std::pair{"dim", "9"},
                                    {"slots", "3"},
                                    {"hidden", "15"},
                                    {"user_dim", "3"},
                                    {"precision", "fp32"},
                                    {"sweeps", "3"},
                                    {"topics", "3"},
                                    {"negatives", "3"},
                                    {"batch", "60"}}) {
    if (card.settings.has(name)) card.settings.set(name, value);
  }
  return card;
}

inline TrainedModel fit(Stream& stream, const ModelCard& card, const Split& split, std::optional<int> epochs = 1) {
  TrainSeconds seconds;
  return train(stream, find_model(card.model), card, split, Evaluator(stream, split.log, card), {epochs}, seconds);
}

inline std::vector<float> scores_for(Stream& stream, const TrainedModel& trained, const Log& log, const Query& query) {
  const Arena::Scope scope(stream.arena());
  Scorer scorer(stream, trained, log, "", log.place_count());
  scorer.look_at(query.user, query.history,
                 trained.card.query_time ? std::optional(log.checkins[query.answer].time) : std::nullopt);
  scorer.add_row();
  return stream.download(View<float>{scorer.score().tile.scores.data, log.place_count()});
}

inline std::string file_of(const TrainedModel& trained) {
  const Folder folder;
  save_model(trained, folder.path("model"));
  return read_bytes(folder.path("model"));
}

template <class Body>
void for_each_model(const Body& body) {
  for (const Device device : test_devices()) {
    Stream stream(device, 2);
    for (const ModelKind& kind : catalogue()) {
      INFO(kind.name, " on ", device.name());
      body(stream, kind);
    }
  }
}

}  // namespace poise
