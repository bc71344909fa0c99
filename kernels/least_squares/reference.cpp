#include <algorithm>
#include <numeric>

#include "kernels/least_squares/least_squares.h"
#include "kernels/selftest/trial.h"

namespace poise {
namespace {

constexpr float kL1 = 0.125F;
constexpr float kL2 = 2;

double dot(const Table& left, int64_t row, const Table& right, int64_t other) {
  return std::inner_product(&left.values[row * left.columns], &left.values[row * left.columns] + left.columns,
                            &right.values[other * right.columns], 0.0);
}

// A small problem as dense tables, in which the spots of every user are the cells.
struct Problem {
  static constexpr int kCells = 5;
  int users;
  int places;
  Table p;
  Table q;
  Table x;
  Table y;
  Table extra;  // w - 1; above 0 for a visit
  HostSparse visits;

  explicit Problem(Trial& trial)
      : users(std::min(trial.sizes.users, 9)),
        places(std::min(trial.sizes.places, 40)),
        p(trial.centred(users, trial.sizes.dim)),
        q(trial.centred(places, trial.sizes.dim)),
        x(trial.uniform(users, kCells, 0, 0.3)),
        y(trial.uniform(places, kCells, 0.1, 1)),
        extra(users, places) {
    HostLists lists(users);
    for (int cell = 0; cell < users * places; ++cell) {
      if (cell / places != 1 && trial.random.below(2) == 0) lists[cell / places].push_back(cell % places);
    }
    visits = trial.sparse(lists);
    for (int user = 0; user < users; ++user) {
      for (const auto& [place, weight] : visits.rows[user]) extra(user, place) = weight;
    }
  }

  // Half the objective's derivative by a prediction.
  double slope(int user, int place) const {
    return (1 + extra(user, place)) *
           (dot(p, user, q, place) + dot(x, user, y, place) - (extra(user, place) > 0 ? 1 : 0));
  }

  std::vector<double> geography() const {
    std::vector<double> values;
    for (int user = 0; user < users; ++user) {
      for (const auto& [place, weight] : visits.rows[user]) values.push_back(dot(x, user, y, place));
    }
    return values;
  }
};

Sparse upload_dense(Trial& trial, const Table& table) {
  std::vector<int32_t> all(table.columns);
  std::iota(all.begin(), all.end(), 0);
  return {trial.upload(HostLists(table.rows, all)), trial.upload_column(table).data};
}

// At the solution the objective's gradient vanishes.
void check_solve(Trial& trial, Problem problem, Matrix<const float> cell_sums) {
  const int dim = problem.p.columns;
  Table gram(dim, dim);
  for (int cell = 0; cell < dim * dim; ++cell) {
    for (int place = 0; place < problem.places; ++place)
      gram.values[cell] += problem.q(place, cell / dim) * problem.q(place, cell % dim);
  }
  const Matrix<float> pulls = trial.output(problem.users, dim);
  const Matrix<float> factors = trial.upload(problem.p);
  const std::vector<double> geography = problem.geography();
  trial.stream.run(SparseProduct{upload_dense(trial, problem.x), cell_sums, pulls});
  trial.stream.run(SolveFactors{problem.visits.device,
                                trial.upload(std::vector<float>(geography.begin(), geography.end())).data,
                                trial.upload(problem.q), trial.upload(gram), pulls, kL2, 12, factors});
  std::ranges::copy(trial.download(factors), problem.p.values.begin());
  for (int user = 0; user < problem.users; ++user) {
    std::vector<double> gradient(dim);
    for (int place = 0; place < problem.places; ++place) {
      const double slope = problem.slope(user, place);
      for (int at = 0; at < dim; ++at) gradient[at] += slope * problem.q(place, at);
    }
    for (int at = 0; at < dim; ++at)
      trial.report("gradient at the solution", std::abs(gradient[at] + kL2 * problem.p(user, at)), 1e-3);
  }
}

void check_activity(Trial& trial, Problem problem, Matrix<const float> cell_sums) {
  constexpr int kCells = Problem::kCells;
  Table curvature(int64_t{problem.users} * kCells, kCells);
  Table influences(std::ssize(problem.geography()), kCells);
  Table expected = problem.x;
  for (int user = 0, visit = 0; user < problem.users; ++user) {
    for (const auto& [place, weight] : problem.visits.rows[user])
      std::copy_n(&problem.y(place, 0), kCells, &influences(visit++, 0));
    for (int cell = 0; cell < kCells; ++cell) {
      double gradient = kL1;
      double* row = &curvature(user * kCells + cell, 0);
      for (int place = 0; place < problem.places; ++place) {
        gradient += problem.slope(user, place) * problem.y(place, cell);
        for (int other = 0; other < kCells; ++other)
          row[other] += (1 + problem.extra(user, place)) * problem.y(place, cell) * problem.y(place, other);
      }
      expected(user, cell) = std::max(problem.x(user, cell) - gradient / std::accumulate(row, row + kCells, 0.0), 0.0);
    }
  }
  const View<float> activities = trial.upload_column(problem.x);
  const View<float> geography = trial.upload(std::vector<float>(influences.rows, NAN));
  const View<Point> spots = trial.upload(std::vector<Point>(size_t{1} * problem.users * FitActivity::kSpots));
  trial.stream.run(FitActivity{problem.visits.device, upload_dense(trial, problem.x).columns,
                               upload_dense(trial, influences), upload_dense(trial, curvature), trial.upload(problem.p),
                               trial.upload(problem.q), cell_sums, kL1, 1, spots.data, activities.data, geography.data,
                               trial.upload(std::vector<float>(problem.users)).data});
  problem.x = expected;
  const std::vector<float> found = trial.stream.download(activities);
  trial.expect_close("activities", found, expected.values, 2e-5, 0.1);
  trial.expect_close("geography", trial.stream.download(geography), problem.geography(), 2e-5, 0.1);
  trial.expect("spots", trial.stream.download(spots)[FitActivity::kSpots * (problem.users - 1) + kCells - 1].known ==
                            found.back());
}

}  // namespace

void check_least_squares(Trial& trial) {
  const Problem problem(trial);
  Table turned(Problem::kCells, problem.places);
  for (int cell = 0; cell < Problem::kCells * problem.places; ++cell)
    turned.values[cell] = problem.y(cell % problem.places, cell / problem.places);
  const Matrix<float> cell_sums = trial.output(Problem::kCells, problem.q.columns);
  trial.stream.run(SparseProduct{upload_dense(trial, turned), trial.upload(problem.q), cell_sums});
  check_solve(trial, problem, cell_sums);
  check_activity(trial, problem, cell_sums);
}

}  // namespace poise
