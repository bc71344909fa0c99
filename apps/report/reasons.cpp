#include <fmt/core.h>

#include "apps/report/sections.h"
#include "models/training/recommender.h"

namespace poise {

std::string reasons_section(const Subject& subject) {
  const std::vector<std::string> names = subject.trained.model->reasons();
  if (names.empty()) return "";
  const Log& log = subject.split.log;
  const ModelCard& card = subject.trained.card;
  // Each user is asked at the time of their last check-in, which is then not in the history.
  const auto questions_for = [&](const std::vector<int32_t>& users) {
    std::vector<Question> questions(users.size());
    std::ranges::transform(users, questions.begin(),
                           [&](int32_t user) { return Question{user, log.slice(log.span_of(user)).back().time}; });
    return questions;
  };
  const std::vector<Question> questions = questions_for(subject.some_users(1000));

  std::vector<Series> parts;
  for (const bool new_only : {false, true}) {
    Series& series = parts.emplace_back(
        Series{new_only ? "among new places" : "among all places", std::vector<double>(names.size())});
    Recommender(subject.stream, subject.trained, log,
                {.top = 1, .new_only = new_only, .timezone = card.timezone, .explain = true})
        .answer(questions, [&](const Recommendation& list) {
          for (size_t reason = 0; reason < names.size() && !list.places.empty(); ++reason)
            series.values[reason] += list.reasons[reason] / static_cast<double>(questions.size());
        });
  }
  std::vector<std::vector<std::string>> means{{"reason", parts[0].name, parts[1].name}};
  for (size_t reason = 0; reason < names.size(); ++reason) {
    means.push_back({fmt::format("{}. {}", reason + 1, names[reason]), fmt::format("{:+.2f}", parts[0].values[reason]),
                     fmt::format("{:+.2f}", parts[1].values[reason])});
  }
  std::string html =
      grid(figure("Mean part in the score of the first place", html_table(means)) +
           figure("The same as bars", chart(Mark::kBar, counted(1, static_cast<int>(names.size())), "reason", parts)));

  Recommender(subject.stream, subject.trained, log,
              {.new_only = card.new_only, .timezone = card.timezone, .explain = true})
      .answer(questions_for(subject.named), [&](const Recommendation& list) {
        std::vector<std::vector<std::string>> rows{{"place", "category", "score"}};
        rows[0].insert(rows[0].end(), names.begin(), names.end());
        for (size_t index = 0; index < list.places.size(); ++index) {
          const Place& place = log.places[list.places[index].place];
          rows.push_back({place.id, place.category, fmt::format("{:.2f}", list.places[index].score)});
          for (const float part : list.reasons.subspan(index * names.size(), names.size()))
            rows.back().push_back(fmt::format("{:+.2f}", part));
        }
        html += figure("The list for user " + log.users[subject.named[list.question]], html_table(rows));
      });
  return section(
      "Reasons",
      fmt::format("What a score loses without each part of the model, for {} users just before their last check-in.",
                  questions.size()),
      html);
}

}  // namespace poise
