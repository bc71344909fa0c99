// GeoMF's three steps (least_squares.h). One warp per user, place or cell, with lanes along the factors. Bound by the
// latency of the longest list of visits.
#include "kernels/cuda/block_team.cuh"
#include "kernels/least_squares/program.h"

namespace poise {

void SparseProduct::on_cuda(Stream& stream) const { launch_rows(stream, kName, result.rows, *this); }

void SolveFactors::on_cuda(Stream& stream) const { launch_blocks(stream, kName, factors.rows, SolveRow{*this}, kWarp); }

void FitActivity::on_cuda(Stream& stream) const { launch_blocks(stream, kName, users.rows, FitUser{*this}, kWarp); }

}  // namespace poise
