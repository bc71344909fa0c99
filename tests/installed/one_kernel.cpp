// Runs one op on the caller's buffers. On a GPU the pointers are device memory, and the stream is made as
//   poise::Stream stream({poise::Device::Kind::kCuda, 0}, 1, your_cuda_stream);
#include <poise/kernels/dot_scores/dot_scores.h>

#include <iostream>

int main() {
  // Rows are 64-byte aligned, and padded with zeros to 16 floats.
  alignas(64) const float context[16] = {1, 2};
  alignas(64) const float places[3][16] = {{1, 0}, {0, 1}, {3, 4}};
  alignas(64) float scores[16];

  poise::Stream stream({}, 1);
  stream.run(
      poise::DotScores{.contexts = {context, 1, 2, 16}, .places = {places[0], 3, 2, 16}, .tile = {{scores, 1, 3, 16}}});
  stream.synchronize();
  std::cout << scores[0] << ' ' << scores[1] << ' ' << scores[2] << '\n';
}
