#include "models/asppa/architecture.h"

#include "kernels/window_mix/window_mix.h"

namespace poise {
namespace {

constexpr int kHourEmbedding = 32;
constexpr int kWeekdayEmbedding = 16;

int padded_total(const std::vector<int>& blocks) {
  int total = 0;
  for (const int block : blocks) total += padded(block);
  return total;
}

}  // namespace

int64_t TableShape::rows() const { return row_blocks.size() == 1 ? row_blocks[0] : padded_total(row_blocks); }
int TableShape::columns() const { return padded_total(column_blocks) + (has_bias ? kRowAlignment : 0); }

Architecture::Architecture(Core chosen, bool with_attention, const Settings& settings)
    : core(chosen),
      attends(with_attention),
      embedding(settings.integer(tied() ? "hidden" : "dim")),
      hidden(settings.integer("hidden")),
      user_embedding(settings.integer(tied() ? "hidden" : "user_dim")),
      precision(settings.text("precision") == "bf16" ? Precision::kBf16 : Precision::kFp32) {
  if (tied()) window_hours = settings.number("window_hours");
  if (!settings.has("time_decay")) return;
  time_decay = settings.number("time_decay");
  distance_decay = settings.number("distance_decay");
}

CellKind Architecture::cell() const {
  constexpr CellKind kCells[] = {CellKind::kLstm,     CellKind::kBoundary, CellKind::kBoundary,
                                 CellKind::kTimeLstm, CellKind::kStgn,     CellKind::kPlain};
  return kCells[static_cast<int>(core)];
}

std::array<TableShape, kTableCount> Architecture::shapes(int32_t places, int32_t users) const {
  constexpr const char* kLayerNames[] = {"layer1", "layer2", "layer3"};
  const std::vector<int> units{hidden, 0};
  std::array<TableShape, kTableCount> all;
  all[kOutputWeights] = {"output", {places}, {hidden}, true};
  if (user_embedding > 0) all[kUserEmbeddings] = {"users", {users}, {user_embedding}};
  if (tied()) {
    all[kAgeWeights] = {"ages", std::vector(WindowMix::kEdges, hidden), {hidden}, true};
    all[kFirstLayer] = {kLayerNames[0], units, std::vector(1 + WindowMix::kEdges, hidden), true};
    return all;
  }
  all[kPlaceEmbeddings] = {"places", {places}, {embedding}};
  if (intervals() > 0) {
    all[kDriveWeights] = {"drives", std::vector(2 * intervals(), hidden), {embedding}, true};
    all[kIntervalWeights] = {"intervals", {intervals()}, {hidden, hidden, hidden}};
  }
  for (int layer = 0; layer < layers(); ++layer) {
    const int above = core == Core::kExact && layer + 1 < layers() ? hidden : 0;
    all[kFirstLayer + layer] = {kLayerNames[layer],
                                {hidden, core == Core::kTimeLstm ? 0 : hidden, hidden, hidden, bounded() ? 1 : 0},
                                {core == Core::kScan ? 0 : hidden, layer == 0 ? embedding : hidden, above},
                                true};
  }
  if (bounded()) {
    all[kLayerProbes] = {"layer_probes", {layers()}, {hidden}};
    all[kMixWeights] = {"mix", units, {hidden}, true};
  }
  if (attends) {
    all[kProjectionWeights] = {"projection", units, {hidden}, true};
    all[kAttentionProbe] = {"attention_probe", {1}, {hidden}};
  }
  all[kHourEmbeddings] = {"hours", {24}, {kHourEmbedding}};
  all[kWeekdayEmbeddings] = {"weekdays", {7}, {kWeekdayEmbedding}};
  all[kDenseWeights] = {"dense", units, {hidden, kHourEmbedding, kWeekdayEmbedding, user_embedding}, true};
  return all;
}

}  // namespace poise
