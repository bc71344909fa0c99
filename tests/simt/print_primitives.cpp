#include <fmt/format.h>

#include <span>

#include "tests/simt/primitives.h"

int main() try {
  poise::Stream stream(poise::select_device("cuda"), 1);
  const std::vector<int64_t> results = poise::probe_primitives(stream);
  const size_t width = results.size() / poise::kPrimitiveCount;
  for (size_t first = 0; first < results.size(); first += width)
    fmt::print("{}\n", fmt::join(std::span(results).subspan(first, width), " "));
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
