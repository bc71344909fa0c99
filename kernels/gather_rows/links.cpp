#include <unordered_map>

#include "kernels/gather_rows/gather_rows.h"

namespace poise {

std::vector<ScatterRows::Link> ScatterRows::Link::chain(std::span<const int32_t> indices) {
  std::vector<Link> links(indices.size());
  std::unordered_map<int32_t, int32_t> latest(indices.size());
  for (int32_t row = 0; row < std::ssize(indices); ++row) {
    if (indices[row] < 0) continue;
    const auto [entry, is_first] = latest.try_emplace(indices[row], row);
    links[row].first = is_first;
    if (!is_first) entry->second = links[entry->second].next = row;
  }
  return links;
}

}  // namespace poise
