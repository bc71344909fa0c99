#pragma once

#include <vector>

#include "kernels/operands.h"
#include "models/data/log.h"
#include "runtime/tensor.h"

namespace poise {

// The distinct places of a history, in the order of their first visits, with the number of visits to each.
// Moving to a history that extends the last one costs only the check-ins added.
class Visits {
 public:
  explicit Visits(const Log& log) : log_(log), position_(log.places.size(), -1) {}

  void move_to(Span history) {
    if (history.begin != history_.begin || history.end < history_.end) {
      for (const int32_t place : places_) position_[place] = -1;
      places_.clear();
      counts_.clear();
      history_ = {history.begin, history.begin};
    }
    for (const Checkin& checkin : log_.slice({history_.end, history.end})) {
      if (!contains(checkin.place)) {
        position_[checkin.place] = static_cast<int32_t>(places_.size());
        places_.push_back(checkin.place);
        counts_.push_back(0);
      }
      ++counts_[position_[checkin.place]];
    }
    history_ = history;
  }

  bool contains(int32_t place) const { return position_[place] >= 0; }
  const std::vector<int32_t>& places() const { return places_; }
  const std::vector<int32_t>& counts() const { return counts_; }

 private:
  const Log& log_;
  Span history_;
  std::vector<int32_t> position_;
  std::vector<int32_t> places_;
  std::vector<int32_t> counts_;
};

// Lists on the host, laid out as ops read them.
struct PackedLists {
  std::vector<int64_t> offsets{0};
  std::vector<int32_t> values;

  int64_t count() const { return std::ssize(offsets) - 1; }
  std::span<const int32_t> operator[](int64_t list) const {
    return std::span(values).subspan(offsets[list], offsets[list + 1] - offsets[list]);
  }

  void close_list() { offsets.push_back(std::ssize(values)); }
  void append(std::span<const int32_t> list) {
    values.insert(values.end(), list.begin(), list.end());
    close_list();
  }
  void clear() {
    offsets.resize(1);
    values.clear();
  }

  // A copy in the stream's scratch memory.
  Lists stage(Stream& stream) const { return {stream.stage(offsets), stream.stage(values).data}; }
};

// Each user's distinct places, sorted.
inline PackedLists sorted_visits(const Log& log) {
  PackedLists lists;
  Visits visits(log);
  for (int32_t user = 0; user < log.user_count(); ++user) {
    visits.move_to(log.span_of(user));
    lists.append(visits.places());
    std::sort(lists.values.begin() + lists.offsets[user], lists.values.end());
  }
  return lists;
}

class DeviceLists {
 public:
  DeviceLists(Stream& stream, const PackedLists& lists)
      : offsets_(stream, lists.offsets), values_(stream, lists.values) {}

  Lists lists() const { return {offsets_.view(), values_.view().data}; }
  View<const int32_t> values() const { return values_.view(); }

 private:
  Tensor<int64_t> offsets_;
  Tensor<int32_t> values_;
};

}  // namespace poise
