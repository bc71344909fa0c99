// Writes a split under the temn protocol as one safetensors file, so that a peer trains and ranks on exactly what
// poise does. Usage: export_split DATA OUT
#include <iostream>

#include "models/catalogue.h"
#include "models/data/protocol.h"
#include "models/data/reader.h"
#include "models/data/rivals.h"
#include "models/topics/topic_sampler.h"
#include "runtime/safetensors.h"
#include "runtime/threads.h"

namespace poise {
namespace {

void export_split(const std::string& data, const std::string& out) {
  Stream stream({}, default_thread_count());
  ReadReport report;
  const Protocol& protocol = find_protocol("temn");
  const Split split = split_log(read_log({{data}}, {.threads = stream.threads()}, report), protocol);
  const Log training = training_part(split.log);
  Safetensors file;

  const TopicSettings settings(Settings(find_model("temn").settings, Recipe::kDefault));
  const Documents documents = make_documents(training, settings);
  TopicSampler sampler(stream, documents, settings, 0);
  sampler.run();
  file.put("user_topics", sampler.estimates().topic_given_user, {training.user_count(), settings.topics});
  file.put("checkin_offsets", documents.offsets);
  file.put("checkin_places", documents.places);

  const PackedLists visited = sorted_visits(training);
  file.put("visited_offsets", visited.offsets);
  file.put("visited_places", visited.values);

  std::vector<float> points;
  for (const Place& place : training.places) {
    const Point point = place.location.point();
    points.insert(points.end(), {point.x, point.y, point.z});
  }
  file.put("points", points, {training.place_count(), 3});

  const Rivals rivals(split.log, protocol.rivals, 0, stream.threads());
  std::vector<int32_t> all_rivals;
  for (int32_t user = 0; user < training.user_count(); ++user)
    all_rivals.insert(all_rivals.end(), rivals.of(user).begin(), rivals.of(user).end());
  if (std::ssize(all_rivals) != int64_t{training.user_count()} * protocol.rivals)
    throw std::runtime_error("too few places to rank among");
  file.put("rivals", all_rivals, {training.user_count(), protocol.rivals});

  std::vector<int32_t> queries;
  for (const Query& query : split.test)
    queries.insert(queries.end(), {query.user, split.log.checkins[query.answer].place});
  file.put("test_queries", queries, {std::ssize(split.test), 2});
  file.write(out);
}

}  // namespace
}  // namespace poise

int main(int count, char** arguments) try {
  if (count != 3) throw std::runtime_error("usage: export_split DATA OUT");
  poise::export_split(arguments[1], arguments[2]);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "export_split: " << error.what() << '\n';
  return 1;
}
