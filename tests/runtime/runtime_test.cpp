#include "runtime/output_file.h"
#include "runtime/random.h"
#include "runtime/safetensors.h"
#include "runtime/tensor.h"
#include "runtime/threads.h"
#include "tests/support/fixtures.h"

namespace poise {
namespace {

TEST_SUITE("runtime") {
  TEST_CASE("a tensor pads its rows with zeros and gives back what it was given") {
    for (const Device device : test_devices()) {
      Stream stream(device, 1);
      Tensor<float> tensor(stream, 2, 3);
      tensor.upload({1, 2, 3, 4, 5, 6});
      CHECK(tensor.download() == std::vector<float>{1, 2, 3, 4, 5, 6});
      const std::vector<float> padded_values = stream.download(tensor.view());
      CHECK(padded_values[kRowAlignment] == 4);
      CHECK(std::ranges::count(padded_values, 0) == 2 * kRowAlignment - 6);
    }
  }

  TEST_CASE("scratch memory is reused after its scope, and never before") {
    Stream stream({}, 1);
    const auto borrow = [&](int64_t size) {
      const Arena::Scope scope(stream.arena());
      return stream.scratch<float>(size).data;
    };
    const View<float> kept = stream.scratch<float>(5);
    const float* first = borrow(100);
    CHECK(first >= kept.data + kept.size);
    CHECK(borrow(10'000'000) == borrow(10'000'000));
    CHECK(borrow(100) == first);
  }

  TEST_CASE("workers' shares cover everything once, and each row has one owner") {
    Random random({2});
    for (int trial = 0; trial < 200; ++trial) {
      const int count = 1 + random.below(9);
      const int32_t total = random.below(500);
      const int64_t unit = 1 + random.below(20);
      int64_t end = 0;
      int owners = 0;
      for (int index = 0; index < count; ++index) {
        const Worker worker{index, count};
        REQUIRE(worker.share(total, unit).begin == end);
        end = worker.share(total, unit).end;
        owners += worker.owns(total) ? 1 : 0;
      }
      REQUIRE(end == total);
      REQUIRE(owners == 1);
    }
  }

  TEST_CASE("the lowest worker's exception reaches the caller") {
    CHECK(refusal([] {
            run_workers(4, [](Worker worker) {
              if (worker.index > 0) throw InputError(std::to_string(worker.index));
            });
          }) == "1");
  }

  TEST_CASE("random numbers are Philox4x32-7, and uniform") {
    // Random123's known answer for a counter and a key of zeros.
    CHECK(random_words({0, Purpose::kWeights}, 0).word[0] == 0x5F6FB709);
    CHECK(to_unit(0xFFFFFFFF) < 1);
    Random random({3});
    std::vector<int> counts(7);
    for (int draw = 0; draw < 70'000; ++draw) ++counts[random.below(7)];
    CHECK(std::ranges::min(counts) > 9'600);
    CHECK(std::ranges::max(counts) < 10'400);
  }

  TEST_CASE("an output file replaces its target only when committed") {
    const Folder folder;
    const std::string path = folder.write("result", "old");
    OutputFile(path).write("lost");
    CHECK(read_bytes(path) == "old");
    OutputFile file(path);
    file.write("new");
    file.commit();
    CHECK(read_bytes(path) == "new");
    CHECK(folder.file_count() == 1);
  }

  TEST_CASE("safetensors keeps its contents, and notices every cut and every changed value") {
    const Folder folder;
    Safetensors file;
    file.metadata["note"] = "kept";
    file.put("numbers", std::vector<float>{1, 2, 3, 4}, {2, 2});
    file.put_strings("names", {"", "b\xC3\xA9"});
    file.write(folder.path("whole"));
    const Safetensors read = Safetensors::read(folder.path("whole"));
    CHECK(read.get<float>("numbers", {2, 2}) == std::vector<float>{1, 2, 3, 4});
    CHECK(read.get_strings("names") == std::vector<std::string>{"", "b\xC3\xA9"});
    CHECK(read.metadata.at("note") == "kept");
    CHECK_THROWS_AS(read.get<float>("numbers", {4, 1}), DamagedFile);
    CHECK_THROWS_AS(read.get<int32_t>("numbers"), DamagedFile);

    const std::string bytes = read_bytes(folder.path("whole"));
    for (size_t at = 0; at < bytes.size(); ++at) {
      CAPTURE(at);
      std::string changed = bytes;
      changed[at] = static_cast<char>(changed[at] ^ 1);
      CHECK_THROWS_AS(Safetensors::read(folder.write("cut", bytes.substr(0, at))), DamagedFile);
      CHECK_THROWS_AS(Safetensors::read(folder.write("changed", changed)), DamagedFile);
    }
  }
}

}  // namespace
}  // namespace poise
