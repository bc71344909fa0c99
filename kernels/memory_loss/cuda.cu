// w = softmax(K (p * q)),  x = p + M'w - q,  loss = sum of hinges on -|x|^2; forward and backward.
// One block per few positives, sized so that a batch gives every multiprocessor one block. Rows are read from global
// memory once; each phase then deals the cells of one small product to the threads, out of shared memory. The
// gradients of K and M are summed over the block before they reach an atomic. Bound by the latency of the phases.
#include "kernels/cuda/block.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/row_sums.cuh"
#include "kernels/memory_loss/memory_loss.h"

namespace poise {
namespace {

constexpr int kThreads = 512;
constexpr int kMostPositives = 16;

struct Plan {
  int positives;  // per block
  FixedPointRows places;
  FixedPointRows keys;
  FixedPointRows memory;
  char* overflow;  // [blocks, tile_bytes]: global memory for tiles that shared memory cannot hold
  size_t tile_bytes;
};

struct Tiles {
  Tile<float> keys;             // [slots, dim]
  Tile<float> memory;           // [slots, dim]
  Tile<float> means;            // [positives, dim]
  Tile<float> places;           // [pairs, dim]
  Tile<float> residuals;        // [pairs, dim]
  Tile<float> weights;          // [pairs, slots]
  Tile<float> logit_gradients;  // [pairs, slots]
  float* squared_residuals;     // [pairs]
  float* score_gradients;       // [pairs]
  int32_t* place_ids;           // [pairs]
  int32_t* active;              // [1 + pairs]: the number of pairs with a gradient, then those pairs in order

  POISE_INLINE Tiles(SharedLayout& layout, const MemoryLoss& op, int positives) {
    const int pairs = positives * op.pairs.width();
    const int dim = op.means.columns;
    const auto slots = static_cast<int>(op.keys.rows);
    keys = layout.quad_rows(slots, dim);
    memory = layout.quad_rows(slots, dim);
    means = layout.quad_rows(positives, dim);
    places = layout.quad_rows(pairs, dim);
    residuals = layout.quad_rows(pairs, dim);
    weights = layout.tile<float>(pairs, slots | 1);
    logit_gradients = layout.tile<float>(pairs, slots | 1);
    squared_residuals = layout.array<float>(pairs);
    score_gradients = layout.array<float>(pairs);
    place_ids = layout.array<int32_t>(pairs);
    active = layout.array<int32_t>(1 + pairs);
  }
};

class Block {
 public:
  __device__ Block(const MemoryLoss& op, const Plan& plan, SharedLayout layout, int64_t first)
      : op_(op),
        plan_(plan),
        tiles_(layout, op, plan.positives),
        first_(first),
        positives_(static_cast<int>(lesser(op.means.rows - first_, plan.positives))),
        width_(op.pairs.width()),
        pairs_(positives_ * width_),
        slots_(static_cast<int>(op.keys.rows)),
        quads_(quads_in(op.means.columns)) {}

  __device__ __forceinline__ void load() const {
    for_cells(pairs_, quads_, [&](int pair, int at) {
      const int32_t place = op_.pairs.place(first_ + pair / width_, pair % width_);
      if (at == 0) tiles_.place_ids[pair] = place;
      quad(tiles_.places.row(pair), at) = quad(op_.places.row(place), at);
    });
    stage_rows(op_.means.slice({first_, first_ + positives_}), tiles_.means);
    stage_rows(op_.keys, tiles_.keys);
    stage_rows(op_.memory, tiles_.memory);
    __syncthreads();
  }

  __device__ __forceinline__ void read_memory() const {
    for_cells(pairs_, slots_, [&](int pair, int slot) {
      const float* mean = tiles_.means.row(pair / width_);
      const float* place = tiles_.places.row(key_pair(pair));
      float logit = 0;
#pragma unroll 4
      for (int at = 0; at < quads_; ++at) {
        logit += dot(hadamard(quad(mean, at), quad(place, at)), quad(tiles_.keys.row(slot), at));
      }
      tiles_.weights(pair, slot) = logit;
    });
    __syncthreads();
    for_items(pairs_, [&](int pair) {
      const float scale = 1 / exponentiate(tiles_.weights.row(pair), slots_).sum;
      for (int slot = 0; slot < slots_; ++slot) tiles_.weights(pair, slot) *= scale;
    });
    __syncthreads();
    for_cells(pairs_, quads_, [&](int pair, int at) {
      float4 relation{};
#pragma unroll 2
      for (int slot = 0; slot < slots_; ++slot) {
        relation = add_scaled(relation, tiles_.weights(pair, slot), quad(tiles_.memory.row(slot), at));
      }
      quad(tiles_.residuals.row(pair), at) =
          map_quads([](float p, float r, float q) { return memory_residual(p, r, q); },
                    quad(tiles_.means.row(pair / width_), at), relation, quad(tiles_.places.row(pair), at));
    });
    __syncthreads();
  }

  // Also lists the active pairs, which the first warp packs by ballot.
  __device__ __forceinline__ void apply_hinge() const {
    for_items(pairs_, [&](int pair) {
      tiles_.squared_residuals[pair] = dot_rows(tiles_.residuals.row(pair), tiles_.residuals.row(pair), quads_);
    });
    __syncthreads();
    if (thread_index() < kWarp) {
      const int lane = lane_index();
      if (lane < positives_) {
        const int pair = lane * width_;
        op_.losses[first_ + lane] =
            op_.apply_hinge(first_ + lane, tiles_.squared_residuals + pair, tiles_.score_gradients + pair);
      }
      __syncwarp();
      int count = 0;
      for (int first = 0; first < pairs_; first += kWarp) {
        const bool is_active = first + lane < pairs_ && tiles_.score_gradients[first + lane] != 0;
        const unsigned votes = __ballot_sync(kAllLanes, is_active);
        if (is_active) tiles_.active[1 + count + __popc(votes & ((1U << lane) - 1))] = first + lane;
        count += __popc(votes);
      }
      if (lane == 0) tiles_.active[0] = count;
    }
    __syncthreads();
  }

  __device__ __forceinline__ void find_logit_gradients() const {
    for_cells(tiles_.active[0], slots_, [&](int index, int slot) {
      const int pair = tiles_.active[1 + index];
      tiles_.logit_gradients(pair, slot) = residual_gradient(
          tiles_.score_gradients[pair], dot_rows(tiles_.residuals.row(pair), tiles_.memory.row(slot), quads_));
    });
    __syncthreads();
    for_items(tiles_.active[0], [&](int index) {
      const float* weights = tiles_.weights.row(tiles_.active[1 + index]);
      float* gradients = tiles_.logit_gradients.row(tiles_.active[1 + index]);
      float mean = 0;
      for (int slot = 0; slot < slots_; ++slot) mean += weights[slot] * gradients[slot];
      for (int slot = 0; slot < slots_; ++slot)
        gradients[slot] = softmax_gradient(weights[slot], gradients[slot], mean);
    });
    __syncthreads();
  }

  // One thread per positive and column, so a warp's atomics fall on neighbouring words.
  __device__ __forceinline__ void scatter_to_rows() const {
    for_cells(positives_, op_.means.stride, [&](int positive, int at) {
      const int first_pair = positive * width_;
      float to_mean = 0;
      if (at < op_.means.columns && tiles_.score_gradients[first_pair] != 0) {
        float to_positive = 0;
        for (int pair = first_pair; pair < first_pair + width_; ++pair) {
          if (tiles_.score_gradients[pair] == 0) continue;
          float joint = 0;
#pragma unroll 2
          for (int slot = 0; slot < slots_; ++slot) joint += tiles_.logit_gradients(pair, slot) * tiles_.keys(slot, at);
          const float residual = residual_gradient(tiles_.score_gradients[pair], tiles_.residuals(pair, at));
          const int key = first_pair + op_.key_column(pair - first_pair);
          const float to_key = joint * tiles_.means(positive, at);
          to_mean += residual + joint * tiles_.places(key, at);
          if (key == first_pair) to_positive += to_key;
          if (pair == first_pair) {
            to_positive -= residual;
          } else {
            add_to(plan_.places, tiles_.place_ids[pair], at, key == pair ? to_key - residual : -residual);
          }
        }
        add_to(plan_.places, tiles_.place_ids[first_pair], at, to_positive);
      }
      op_.mean_gradients(first_ + positive, at) = to_mean;
    });
  }

  __device__ __forceinline__ void scatter_to_slots() const {
    for_cells(slots_, op_.means.columns, [&](int slot, int at) {
      float to_key = 0;
      float to_memory = 0;
#pragma unroll 2
      for (int index = 0; index < tiles_.active[0]; ++index) {
        const int pair = tiles_.active[1 + index];
        to_key +=
            tiles_.logit_gradients(pair, slot) * tiles_.means(pair / width_, at) * tiles_.places(key_pair(pair), at);
        to_memory +=
            tiles_.weights(pair, slot) * residual_gradient(tiles_.score_gradients[pair], tiles_.residuals(pair, at));
      }
      add_to(plan_.keys, slot, at, to_key);
      add_to(plan_.memory, slot, at, to_memory);
    });
  }

 private:
  __device__ __forceinline__ int key_pair(int pair) const {
    return pair - pair % width_ + op_.key_column(pair % width_);
  }

  const MemoryLoss& op_;
  const Plan& plan_;
  Tiles tiles_;
  int64_t first_;
  int positives_;
  int width_;
  int pairs_;
  int slots_;
  int quads_;
};

template <bool kOverflows>
__global__ void __launch_bounds__(kThreads, 1) memory_loss_kernel(const MemoryLoss op, const Plan plan) {
  await_previous_kernel();
  const SharedLayout layout(kOverflows ? plan.overflow + block_index() * plan.tile_bytes : dynamic_shared_memory());
  for (int64_t first = block_index() * plan.positives; first < op.means.rows;
       first += int64_t{gridDim.x} * plan.positives) {
    const Block block(op, plan, layout, first);
    block.load();
    block.read_memory();
    block.apply_hinge();
    block.find_logit_gradients();
    block.scatter_to_rows();
    block.scatter_to_slots();
    __syncthreads();
  }
}

}  // namespace

void MemoryLoss::on_cuda(Stream& stream) const {
  auto positives =
      static_cast<int>(std::clamp<int64_t>(ceil_div(means.rows, multiprocessors(stream)), 1, kMostPositives));
  while (positives > 1 && shared_bytes_of<Tiles>(*this, positives) > shared_memory_limit(stream) / 2) --positives;
  Plan plan{
      positives, place_gradients->fixed_point(),          key_gradients->fixed_point(), memory_gradients->fixed_point(),
      nullptr,   shared_bytes_of<Tiles>(*this, positives)};
  if (plan.tile_bytes <= shared_memory_limit(stream)) {
    return launch(stream, kName, memory_loss_kernel<false>,
                  {ceil_div(means.rows, positives), kThreads, plan.tile_bytes}, *this, plan);
  }
  const int64_t blocks = std::min<int64_t>(means.rows, multiprocessors(stream));
  plan.overflow = stream.scratch<char>(blocks * plan.tile_bytes).data;
  launch(stream, kName, memory_loss_kernel<true>, {blocks, kThreads}, *this, plan);
}

}  // namespace poise
