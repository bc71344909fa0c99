// Ops whose rows are independent are written once, as a row program: a struct with
//   template <class Team> POISE_ROW void operator()(Team team, int64_t row) const;
// A team is the lanes of a vector (cpu/team.h) or of a warp (cuda/team.cuh), and offers:
//   each(n, body)   body(i) for i in [0, n), where n is a multiple of kRowAlignment and the calls are independent
//   sum(n, body)    the same, returning the sum of body(i) to all lanes, in a fixed order; body gives a float or a Pair
//   maximum(n, body)
//   once(body)      body() on one lane
// What one of these writes is visible to the whole team afterwards.
#pragma once

#include "runtime/stream.h"

#ifdef __CUDACC__
#define POISE_ROW __device__ __forceinline__
#else
#define POISE_ROW inline
#endif

namespace poise {

struct Pair {
  float first = 0;
  float second = 0;
};

// Some columns of a matrix; both ends are multiples of kRowAlignment.
template <class T>
POISE_INLINE Matrix<T> columns_of(Matrix<T> matrix, int first, int count) {
  return {matrix.data + first, matrix.rows, count, matrix.stride};
}

template <class T>
POISE_INLINE Matrix<T> one_row(T* values, int columns) {
  return {values, 1, columns, padded(columns)};
}

}  // namespace poise
