// Writes habit's inputs under the trajectory protocol, history features included, so that a peer trains and ranks on
// exactly what poise does. Usage: export_habit DATA OUT
#include <iostream>

#include "kernels/sample_nearby/sample_nearby.h"
#include "models/catalogue.h"
#include "models/data/protocol.h"
#include "models/data/reader.h"
#include "models/habit/trail.h"
#include "runtime/threads.h"

namespace poise {
namespace {

// A query is a row of: slots, user, answer, cues.
void put_queries(Safetensors& file, const std::string& prefix, const Log& log, const std::vector<PlaceFacts>& facts,
                 const std::vector<Query>& queries) {
  Stream stream({}, 1);
  const Trail trail(log, facts, {{0, std::ssize(log.checkins)}});
  const Steps steps = trail.stage(stream);
  const float* table = stream.stage(FeatureTable::values()).data;
  const Matrix<float> found = stream.scratch<float>(HistoryFeatures::kRowsPerQuery, kFeatures);
  std::vector<int32_t> rows;
  std::vector<int32_t> places;
  std::vector<float> anchors;
  std::vector<float> maxima;
  std::vector<float> features;
  for (const Query& query : queries) {
    const Checkin& answer = log.checkins[query.answer];
    const Moment moment = trail.moment({query.user, query.history, answer.time,
                                        query.history.empty() ? 0 : log.checkins[query.history.end - 1].offset},
                                       0);
    Recall recall;
    stream.run(
        HistoryFeatures{steps, {&moment, 1}, {table, FeatureTable::kRows, kFeatures, kFeatures}, &recall, found});
    rows.insert(rows.end(), {recall.slots, query.user, answer.place});
    std::ranges::copy(Trail::cues(moment, query.user).rows, std::back_inserter(rows));
    places.insert(places.end(), recall.places, recall.places + recall.slots);
    for (const Point anchor : recall.anchors)
      anchors.insert(anchors.end(), {anchor.x, anchor.y, anchor.z, anchor.known});
    maxima.insert(maxima.end(), found.row(0), found.row(1));
    features.insert(features.end(), found.row(1), found.row(1 + recall.slots));
  }
  file.put(prefix + "queries", rows, {std::ssize(queries), 3 + kCues});
  file.put(prefix + "places", places);
  file.put(prefix + "anchors", anchors, {std::ssize(queries), kAnchors, 4});
  file.put(prefix + "maxima", maxima, {std::ssize(queries), kFeatures});
  file.put(prefix + "features", features, {std::ssize(places), kFeatures});
}

void export_habit(const std::string& data, const std::string& out) {
  ReadReport report;
  const Split split =
      split_log(read_log({{data}}, {.threads = default_thread_count()}, report), find_protocol("trajectory"));
  const Log training = training_part(split.log);
  const Census census(training, {});
  const std::vector<PlaceFacts> facts =
      facts_of(census, Settings(find_model("habit").settings, {}).number("shrinkage"));
  std::vector<Query> examples;
  for (int32_t user = 0; user < training.user_count(); ++user) {
    const Span all = training.span_of(user);
    for (int64_t at = all.begin; at < all.end; ++at)
      examples.push_back({user, at, training.before(all, training.checkins[at].time)});
  }
  Safetensors file;
  put_queries(file, "train.", training, facts, examples);
  put_queries(file, "test.", split.log, facts, split.test);
  std::vector<float> rows;
  for (const PlaceFacts& place : facts) {
    rows.insert(rows.end(), {place.point.x, place.point.y, place.point.z, place.point.known, place.trust,
                             place.popularity[0], place.popularity[1], static_cast<float>(place.category)});
  }
  file.put("facts", rows, {census.place_count(), 8});
  const Tickets tickets(census.points(), census.visitors);
  std::vector<int32_t> owners;
  std::ranges::transform(tickets.all, std::back_inserter(owners), &Tickets::Ticket::place);
  file.put("tickets", owners);
  file.put("middles", tickets.middles);
  file.write(out);
}

}  // namespace
}  // namespace poise

int main(int count, char** arguments) try {
  if (count != 3) throw std::runtime_error("usage: export_habit DATA OUT");
  poise::export_habit(arguments[1], arguments[2]);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "export_habit: " << error.what() << '\n';
  return 1;
}
