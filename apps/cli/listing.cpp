#include "apps/cli/listing.h"

#include <fmt/format.h>

#include <numeric>
#include <utility>

namespace poise {
namespace {

// The largest parts that speak for a place.
std::string why(const std::vector<std::string>& names, std::span<const float> parts) {
  constexpr size_t kMostShown = 3;
  std::vector<size_t> order(parts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t reason) { return std::pair(-parts[reason], reason); });
  std::vector<std::string> shown;
  for (const size_t reason : order) {
    if (shown.size() < kMostShown && parts[reason] >= 0.05F)
      shown.push_back(fmt::format("{} {:+.1f}", names[reason], parts[reason]));
  }
  return fmt::format("{}", fmt::join(shown, ", "));
}

}  // namespace

Listing::Listing(const Invocation& call, const Log& log, std::vector<std::string> reasons)
    : log_(log),
      reasons_(std::move(reasons)),
      output_(call.console.out, call.flags.out),
      form_(call.flags.json                                          ? Form::kJson
            : call.console.out_is_terminal && call.flags.out.empty() ? Form::kTable
                                                                     : Form::kCsv),
      rows_{{"user", "time", "rank", "place", "score", "lat", "lon", "category"}},
      csv_places_(log.places.size()) {
  if (form_ != Form::kCsv) {
    rows_[0].emplace_back(reasons_.empty() ? "" : "why");
    return;
  }
  rows_[0].insert(rows_[0].end(), reasons_.begin(), reasons_.end());
  header_ = csv_row(rows_[0]);
}

void Listing::add(const std::string& user, const std::string& time, const Recommendation& list) {
  if (form_ == Form::kCsv) return add_csv(user, time, list);
  for (size_t index = 0; index < list.places.size(); ++index) {
    const ScoredPlace entry = list.places[index];
    const Place& place = log_.places[entry.place];
    const Location& at = place.location;
    if (form_ == Form::kTable) {
      const auto rounded = [&](double value) { return at.known() ? fmt::format("{:.5f}", value) : ""; };
      rows_.push_back({user, time, fmt::to_string(index + 1), place.id, fmt::format("{:.4g}", entry.score),
                       rounded(at.latitude), rounded(at.longitude), place.category,
                       why(reasons_, reasons_of(list, index))});
      continue;
    }
    json_.push_back({{"user", user},
                     {"time", time.empty() ? Json() : Json(time)},
                     {"rank", index + 1},
                     {"place", place.id},
                     {"score", entry.score},
                     {"lat", at.latitude},
                     {"lon", at.longitude},
                     {"category", place.category}});
    for (size_t reason = 0; reason < reasons_.size(); ++reason)
      json_.back()["reasons"][reasons_[reason]] = reasons_of(list, index)[reason];
  }
}

void Listing::add_csv(const std::string& user, const std::string& time, const Recommendation& list) {
  const std::string query = csv_cell(user) + ',' + time;
  fmt::memory_buffer csv;
  for (size_t index = 0; index < list.places.size(); ++index) {
    const ScoredPlace entry = list.places[index];
    auto& [id, details] = csv_places_[entry.place];
    if (id.empty()) {
      const Place& place = log_.places[entry.place];
      id = csv_cell(place.id);
      details = fmt::format("{},{},{}", degrees(place.location.latitude), degrees(place.location.longitude),
                            csv_cell(place.category));
    }
    fmt::format_to(fmt::appender(csv), "{},{},{},{},{}", query, index + 1, id, entry.score, details);
    for (const float part : reasons_of(list, index)) fmt::format_to(fmt::appender(csv), ",{:.3f}", part);
    csv.push_back('\n');
  }
  output_.write(std::exchange(header_, ""));
  output_.write({csv.data(), csv.size()});
}

void Listing::finish() {
  output_.write(header_);
  if (form_ == Form::kTable) output_.write(table_text(rows_, "llrlrrrll"));
  if (form_ == Form::kJson) output_.write(json_text({{"recommendations", std::move(json_)}}));
  output_.finish();
}

}  // namespace poise
