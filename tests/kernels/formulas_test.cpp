#include "kernels/formulas/sampling.h"
#include "models/data/log.h"
#include "runtime/random.h"
#include "tests/support/fixtures.h"

namespace poise {
namespace {

TEST_SUITE("kernels") {
  TEST_CASE("the polynomials follow libm") {
    Random random({1});
    double worst = 0;
    for (int trial = 0; trial < 20'000; ++trial) {
      const auto power = static_cast<float>(random.uniform(-20, 5));
      const auto sine = static_cast<float>(random.uniform());
      const float number = std::exp(-power);
      worst = std::max({worst, std::abs(fast_exp(power) / std::exp(double{power}) - 1),
                        std::abs(fast_asin(sine) / std::asin(double{sine}) - 1),
                        std::abs(fast_log(number) / std::log(double{number}) - 1)});
    }
    CHECK(worst < 2e-6);
    CHECK(fast_exp(-1e30F) < 1e-37F);
    CHECK(std::isnan(fast_exp(NAN)));
    CHECK(fast_log(1) == 0);
  }

  TEST_CASE("distances are great circles, across the date line and a pole too") {
    const auto degrees = [](Location from, Location to) {
      return DistanceScale{false, -7}(squared_chord(from.point(), to.point()));
    };
    CHECK(degrees({0, 179.5}, {0, -179.5}) == doctest::Approx(1));
    CHECK(degrees({89, 0}, {89, 180}) == doctest::Approx(2));
    CHECK(degrees({0, 10}, {0, -170}) == doctest::Approx(180).epsilon(1e-3));
    CHECK(degrees({}, {1, 1}) == -7);
    CHECK(DistanceScale{}(squared_chord(Location{0, 1}.point(), Location{0, 2}.point())) ==
          doctest::Approx(std::log1p(111.195)));
  }

  TEST_CASE("to_unvisited lists the complement of every subset of eight places") {
    for (unsigned subset = 0; subset < 256; ++subset) {
      std::vector<int32_t> visited;
      std::vector<int32_t> unvisited;
      for (int32_t place = 0; place < 8; ++place) ((subset >> place & 1U) != 0 ? visited : unvisited).push_back(place);
      for (int32_t rank = 0; rank < std::ssize(unvisited); ++rank) {
        int32_t place[] = {rank};
        to_unvisited(visited.data(), static_cast<int32_t>(visited.size()), place);
        REQUIRE(place[0] == unvisited[rank]);
      }
    }
  }
}

}  // namespace
}  // namespace poise
