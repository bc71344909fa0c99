#include "kernels/selftest/selftest.h"
#include "kernels/selftest/trial.h"
#include "tests/support/fixtures.h"

#if POISE_WITH_CUDA
#include "tests/simt/executor.h"
#endif

namespace poise {
namespace {

void check_every_op(Stream& stream, const CaseSizes& sizes, uint64_t seed) {
  for (const std::string& op : op_names()) {
    INFO(op, " at ", sizes.text(), " with seed ", seed);
    const std::vector<Finding> findings = check_op(stream, op, sizes, seed);
    CHECK_FALSE(findings.empty());
    for (const Finding& finding : findings) CHECK_MESSAGE(finding.passed(), finding.what, ": error ", finding.error);
  }
}

CaseSizes random_sizes(Random& random) {
  const auto up_to = [&](int most) { return 1 + random.below(most); };
  return {up_to(70), up_to(26), up_to(12), up_to(35), up_to(300), up_to(24), up_to(150), up_to(40)};
}

TEST_SUITE("kernels") {
  TEST_CASE("every CPU op matches its reference, on one thread and on three") {
    for (const int threads : {1, 3}) {
      Stream stream({}, threads);
      for (const CaseSizes& sizes : default_case_sizes()) check_every_op(stream, sizes, threads);
    }
  }

  TEST_CASE("every op matches its reference at random sizes") {
    Random random({11});
    for (const Device device : test_devices()) {
      Stream stream(device, 2);
      for (int trial = 0; trial < (device.is_cuda() ? 2 : 12); ++trial)
        check_every_op(stream, random_sizes(random), trial);
    }
  }

  TEST_CASE("the judge fails a wrong value, a NaN and a wrong gradient") {
    Stream stream({}, 1);
    Trial trial(stream, default_case_sizes()[1], 0);
    Table point(1, 2, 3.0);
    const auto square = [&] { return point(0, 0) * point(0, 0) + point(0, 1); };
    trial.expect_close("right", {1, 2}, {1, 2});
    trial.expect_gradient("right", {6, 1}, point, square);
    trial.expect_close("value", {1, 2.001F}, {1, 2});
    trial.expect_close("nan", {NAN, 2}, {1, 2});
    trial.expect_close("nan", {1, 2}, {1, 2});
    trial.expect_gradient("gradient", {6, 1.02F}, point, square);
    CHECK(trial.findings().size() == 4);
    for (const Finding& finding : trial.findings()) CHECK(finding.passed() == (finding.what == "right"));
  }
}

#if POISE_WITH_CUDA
// Races are found in any order, so the sizes share the orders out between them.
TEST_CASE("every CUDA kernel matches its reference" * doctest::test_suite("simt")) {
  Stream stream({Device::Kind::kCuda}, 1);
  const std::vector<CaseSizes> cases = default_case_sizes();
  for (size_t index = 0; index < cases.size(); ++index) {
    simt::set_order(static_cast<simt::Order>((index + 1) % 3));
    check_every_op(stream, cases[index], index);
  }
  simt::set_order(simt::Order::kForward);
}
#endif

}  // namespace
}  // namespace poise
