// The shape of ASPPA and its relatives, and their tables.
//
// Every block of a table is padded with zeros to a multiple of 16, and the last block of a dense layer's weights starts
// with its bias. A padded unit has no weights in or out, so it stays zero, and ops see aligned sizes only.
#pragma once

#include <array>

#include "kernels/recurrent/recurrent.h"
#include "models/training/settings.h"

namespace poise {

enum TableName : uint8_t {
  kPlaceEmbeddings,
  kFirstLayer,
  kLayerProbes = kFirstLayer + kMostLayers,
  kMixWeights,
  kProjectionWeights,
  kAttentionProbe,
  kHourEmbeddings,
  kWeekdayEmbeddings,
  kUserEmbeddings,
  kDenseWeights,
  kOutputWeights,
  kDriveWeights,
  kIntervalWeights,
  kAgeWeights,
  kTableCount
};
using Tables = std::array<Matrix<float>, kTableCount>;  // null where an architecture has none

struct TableShape {
  const char* name = nullptr;
  std::vector<int> row_blocks;  // one block is not padded
  std::vector<int> column_blocks;
  bool has_bias = false;

  int64_t rows() const;
  int columns() const;
};

struct Architecture {
  enum class Core : uint8_t { kLstm, kExact, kScan, kTimeLstm, kStgn, kStRnn };

  Architecture(Core chosen, bool with_attention, const Settings& settings);

  bool bounded() const { return core == Core::kExact || core == Core::kScan; }
  int intervals() const { return core == Core::kStgn ? 2 : core == Core::kTimeLstm ? 1 : 0; }
  // ST-RNN has one table of places, for input and output, and adds the user's vector to its state.
  bool tied() const { return core == Core::kStRnn; }
  CellKind cell() const;
  int layers() const { return bounded() ? kMostLayers : 1; }
  std::array<TableShape, kTableCount> shapes(int32_t places, int32_t users) const;

  Core core;
  bool attends;
  int embedding;
  int hidden;
  int user_embedding;
  float time_decay = 0;
  float distance_decay = 0;
  float window_hours = 0;
  Precision precision;
};

}  // namespace poise
