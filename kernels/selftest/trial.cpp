#include "kernels/selftest/trial.h"

#include <numeric>

namespace poise {
namespace {

double worse(double error, double other) { return std::isnan(error) || error > other ? error : other; }

}  // namespace

double Table::dot(const Table& other) const {
  return std::inner_product(values.begin(), values.end(), other.values.begin(), 0.0);
}

Table Trial::uniform(int64_t rows, int columns, double low, double high) {
  Table table(rows, columns);
  for (double& value : table.values) value = static_cast<float>(random.uniform(low, high));
  return table;
}

Table Trial::centred(int64_t rows, int columns) {
  const double bound = std::sqrt(3.0 / columns);
  return uniform(rows, columns, -bound, bound);
}

std::vector<int32_t> Trial::indices(int64_t count, int bound) {
  std::vector<int32_t> values(count);
  for (int32_t& value : values) value = random.below(bound);
  return values;
}

HostLists Trial::histories(bool distinct) {
  constexpr int kShort = 20;
  std::vector<int32_t> places(sizes.places);
  std::iota(places.begin(), places.end(), 0);
  HostLists lists;
  for (int user = 0; user < sizes.users; ++user) {
    const int length = user == 0 ? sizes.history : std::min((user - 1) % kShort, sizes.history);
    if (distinct) random.shuffle(places);
    lists.push_back(distinct ? std::vector(places.begin(), places.begin() + std::min(length, sizes.places))
                             : indices(length, sizes.places));
  }
  return lists;
}

HostPairs Trial::pairs() {
  HostPairs pairs{indices(3 * int64_t{sizes.users} + 1, sizes.users), {}, {}};
  std::vector<int32_t> positives;
  HostLists negatives;
  for (size_t row = 0; row < pairs.users.size(); ++row) {
    std::vector<int32_t> places = indices(1 + sizes.negatives, sizes.places);
    if (row % 5 == 4) places.back() = places.front();
    positives.push_back(places.front());
    negatives.emplace_back(places.begin() + 1, places.end());
    pairs.places.push_back(std::move(places));
  }
  pairs.device = {upload(pairs.users), upload(positives), upload_rows(negatives)};
  return pairs;
}

HostTile Trial::tile(bool sampled) {
  constexpr int kCandidates = 133;
  std::vector<int32_t> all(sizes.places);
  std::iota(all.begin(), all.end(), 0);
  HostTile tile;
  for (int row = 0; row < sizes.users; ++row) tile.places.push_back(sampled ? indices(kCandidates, sizes.places) : all);
  tile.device.scores = output(sizes.users, sampled ? kCandidates : sizes.places);
  if (sampled) tile.device.candidates = upload_rows(tile.places);
  return tile;
}

HostSparse Trial::sparse(const HostLists& columns) {
  HostSparse matrix;
  std::vector<float> weights;
  for (const std::vector<int32_t>& list : columns) {
    matrix.rows.emplace_back();
    for (const int32_t column : list)
      matrix.rows.back().emplace_back(column, weights.emplace_back(random.uniform(0.1, 1)));
  }
  matrix.device = {upload(columns), upload(weights).data};
  return matrix;
}

Matrix<float> Trial::upload(const Table& table) {
  auto& tensor = keep<Tensor<float>>(stream, table.rows, table.columns);
  tensor.upload({table.values.begin(), table.values.end()});
  return tensor.matrix();
}

Lists Trial::upload(const HostLists& lists) {
  std::vector<int64_t> offsets{0};
  std::vector<int32_t> values;
  for (const std::vector<int32_t>& list : lists) {
    values.insert(values.end(), list.begin(), list.end());
    offsets.push_back(std::ssize(values));
  }
  return {upload(offsets), upload(values).data};
}

Matrix<int32_t> Trial::upload_rows(const HostLists& rows) {
  const auto columns = static_cast<int>(rows.front().size());
  std::vector<int32_t> values;
  for (const std::vector<int32_t>& row : rows) values.insert(values.end(), row.begin(), row.end());
  return {upload(values).data, std::ssize(rows), columns, columns};
}

Matrix<float> Trial::output(int64_t rows, int columns) {
  return {upload(std::vector<float>(rows * padded(columns), NAN)).data, rows, columns, padded(columns)};
}

std::vector<float> Trial::download(Matrix<const float> matrix, bool zero_padding) {
  const std::vector<float> padded_values = stream.download(View<const float>{matrix.data, matrix.rows * matrix.stride});
  std::vector<float> values;
  bool clean = true;
  for (int64_t at = 0; at < std::ssize(padded_values); ++at) {
    if (at % matrix.stride < matrix.columns) {
      values.push_back(padded_values[at]);
    } else {
      clean = clean && padded_values[at] == 0;
    }
  }
  if (zero_padding) expect("zero padding", clean);
  return values;
}

void Trial::expect_close(const std::string& what, const std::vector<float>& actual, const std::vector<double>& expected,
                         double tolerance, double floor) {
  if (actual.size() != expected.size()) return report(what, NAN, tolerance);
  double difference = 0;
  for (size_t at = 0; at < actual.size(); ++at) {
    difference = worse(difference, std::abs(actual[at] - expected[at]));
    floor = std::max(floor, std::abs(expected[at]));
  }
  report(what, difference / floor, tolerance);
}

void Trial::expect_gradient(const std::string& what, const std::vector<float>& gradient, Table& parameter,
                            const std::function<double()>& loss, double tolerance) {
  // Both are small enough that no hinge or ReLU changes side. The second has more rounding error, but a thousand
  // recurrent steps can be too curved for the first.
  constexpr double kSteps[] = {1e-7, 1e-9};
  constexpr int kDirections = 2;
  const std::vector<double> start = parameter.values;
  const double norm = std::sqrt(std::inner_product(gradient.begin(), gradient.end(), gradient.begin(), 0.0));
  for (int trial = 0; trial < kDirections; ++trial) {
    const std::vector<double> direction = uniform(parameter.rows, parameter.columns, -1, 1).values;
    const auto loss_at = [&](double step) {
      for (size_t at = 0; at < start.size(); ++at) parameter.values[at] = start[at] + step * direction[at];
      return loss();
    };
    const double actual = std::inner_product(direction.begin(), direction.end(), gradient.begin(), 0.0);
    const auto error_at = [&](double step) {
      return std::abs(actual - (loss_at(step) - loss_at(-step)) / (2 * step)) / std::max(norm, 0.1);
    };
    const double error = error_at(kSteps[0]);
    report(what, error <= tolerance ? error : error_at(kSteps[1]), tolerance);
  }
  parameter.values = start;
}

void Trial::report(const std::string& what, double error, double tolerance) {
  const auto earlier = std::ranges::find(findings_, what, &Finding::what);
  if (earlier == findings_.end()) {
    findings_.push_back({what, error, tolerance});
  } else {
    earlier->error = worse(earlier->error, error);
  }
}

Point point_in_town(Random& random) {
  if (random.below(7) == 0) return {};
  const double latitude = random.uniform(0.7, 0.705);
  const double longitude = random.uniform(-1.3, -1.295);
  return {static_cast<float>(std::cos(latitude) * std::cos(longitude)),
          static_cast<float>(std::cos(latitude) * std::sin(longitude)), static_cast<float>(std::sin(latitude)), 1};
}

double chord_km(Point from, Point to, double unknown) {
  if (from.known == 0 || to.known == 0) return unknown;
  return 6371.0088 * std::hypot(double{from.x} - to.x, double{from.y} - to.y, double{from.z} - to.z);
}

}  // namespace poise
