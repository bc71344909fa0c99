// An epoch's batches go to the device together; a step then has no copy or synchronisation.
#include "models/asppa/learner.h"

#include <utility>

#include "models/training/dense_optimiser.h"

namespace poise {
namespace {

struct Source {
  int32_t user;
  Span checkins;
};

// A window answers the check-ins whose history ends in it; a user's first window also those with no history.
void add_source(Windows& windows, const Log& log, const std::vector<Point>& points, Source source,
                const EpochPlan& plan, Random& random) {
  const Span all = log.span_of(source.user);
  windows.add_window(log.slice(source.checkins), points);
  for (int64_t at = source.checkins.begin; at < all.end; ++at) {
    const Checkin& answer = log.checkins[at];
    const int64_t last = log.before({all.begin, at}, answer.time).end - 1;
    if (last >= source.checkins.end || (last < source.checkins.begin && at >= source.checkins.end)) break;
    if (last < source.checkins.begin && last >= all.begin) continue;
    // As in evaluation, local time follows the history.
    const Instant local_time = answer.time + (last < all.begin ? 0 : log.checkins[last].offset * kMinute);
    const bool hide_user = random.uniform() < plan.hidden_user_share;
    const bool hide_time = random.uniform() < plan.hidden_time_share;
    windows.add_query({last < all.begin ? -1 : static_cast<int>(last - source.checkins.begin),
                       hide_user ? -1 : source.user, hide_time ? std::nullopt : std::optional(local_time),
                       answer.place});
  }
}

std::vector<bool> used_positions(const std::vector<int>& blocks, int64_t size) {
  std::vector<bool> used(size);
  int64_t first = 0;
  for (const int block : blocks) {
    std::fill_n(used.begin() + first, block, true);
    first += padded(block);
  }
  return used;
}

class AsppaLearner final : public Learner {
 public:
  AsppaLearner(const Network& network, const std::vector<Point>& points, const Settings& settings, Log training,
               uint64_t seed)
      : network_(network),
        points_(points),
        training_(std::move(training)),
        plan_(settings),
        options_(training_options(settings, seed)),
        optimiser_(network.stream, settings, network.weights) {
    std::ranges::copy(optimiser_.gradients(), gradients_.begin());
  }

  double run_epoch() override {
    Stream& stream = network_.stream;
    const Arena::Scope epoch_scope(stream.arena());
    const Windows windows =
        plan_epoch(training_, points_, plan_, Random({options_.key.seed, Purpose::kBatches, ++epoch_}));
    const View<float> losses = stream.scratch<float>(std::ssize(windows.answers));
    const std::vector<WindowBatch> batches = windows.stage(stream, true);
    for (size_t index = 0; index < batches.size(); ++index) {
      const Arena::Scope scope(stream.arena());
      ++options_.key.round;
      Pass pass(network_, batches[index], options_);
      pass.backward(gradients_, losses.data + windows.batches[index].queries.begin);
      optimiser_.step();
      if (index + 1 == batches.size() && network_.architecture.bounded()) note_boundary_rates(pass);
    }
    return mean_of(stream.download(losses));
  }

  void list_state(StateArchive& archive) override {
    archive.keep(epoch_);
    archive.keep(options_.key.round);
    optimiser_.list_state(archive);
  }

  std::vector<double> boundary_rates() const override { return boundary_rates_; }

 private:
  void note_boundary_rates(const Pass& pass) {
    boundary_rates_.clear();
    for (int layer = 0; layer < kMostLayers; ++layer)
      boundary_rates_.push_back(mean_of(network_.stream.download(pass.boundaries(layer))));
  }

  const Network& network_;
  const std::vector<Point>& points_;
  Log training_;
  EpochPlan plan_;
  TrainingOptions options_;
  DenseOptimiser optimiser_;
  Tables gradients_;
  uint32_t epoch_ = 0;
  std::vector<double> boundary_rates_;
};

}  // namespace

TrainingOptions training_options(const Settings& settings, uint64_t seed) {
  using enum OutputLoss::Kind;
  const std::string& loss = settings.text("loss");
  return {loss == "bpr"      ? kRanking
          : loss == "binary" ? kBinary
                             : kSoftmax,
          settings.number("dropout"),
          settings.number("input_dropout"),
          settings.has("boundary_penalty") ? settings.number("boundary_penalty") : 0,
          settings.has("boundary_surprise") ? settings.number("boundary_surprise") : 0,
          {seed}};
}

Windows plan_epoch(const Log& training, const std::vector<Point>& points, const EpochPlan& plan, Random random) {
  std::vector<Source> sources;
  for (int32_t user = 0; user < training.user_count(); ++user) {
    const Span all = training.span_of(user);
    int64_t length = all.size() <= kWindow ? kWindow : 1 + random.below(kWindow);
    for (int64_t first = all.begin; first < all.end; first += std::exchange(length, kWindow)) {
      sources.push_back({user, {first, std::min(first + length, all.end)}});
    }
  }
  random.shuffle(sources);
  Windows windows;
  int64_t left = std::ssize(training.checkins);
  for (auto first = sources.begin(); first != sources.end();) {
    auto end = first;
    // A remainder under half a batch joins the last one.
    for (int64_t size = 0; end != sources.end() && (size < plan.batch || left < plan.batch / 2); ++end) {
      size += end->checkins.size();
      left -= end->checkins.size();
    }
    std::ranges::sort(first, end, {},
                      [](const Source& source) { return std::pair(-source.checkins.size(), source.checkins.begin); });
    for (; first != end; ++first) add_source(windows, training, points, *first, plan, random);
    windows.close_batch();
  }
  return windows;
}

void initialise_network(const Network& network, uint64_t seed) {
  const Tables& weights = network.weights;
  const auto shapes = network.architecture.shapes(static_cast<int32_t>(weights[kOutputWeights].rows),
                                                  static_cast<int32_t>(weights[kUserEmbeddings].rows));
  Random random({seed, Purpose::kWeights});
  for (int table = 0; table < kTableCount; ++table) {
    const TableShape& shape = shapes[table];
    if (shape.name == nullptr) continue;
    const std::vector<bool> rows = used_positions(shape.row_blocks, shape.rows());
    const std::vector<bool> columns = used_positions(shape.column_blocks, shape.columns());
    // A lookup table's rows are not fan-out; counting them would start a large one at almost zero.
    const int fan_out = shape.has_bias ? shape.row_blocks[0] : 0;
    const double bound = std::sqrt(6.0 / static_cast<double>(fan_out + std::ranges::count(columns, true)));
    std::vector<float> values(rows.size() * columns.size());
    for (size_t row = 0; row < rows.size(); ++row) {
      for (size_t column = 0; column < columns.size(); ++column) {
        if (rows[row] && columns[column])
          values[row * columns.size() + column] = static_cast<float>(random.uniform(-bound, bound));
      }
    }
    network.stream.upload(values.data(), View<float>{weights[table].data, std::ssize(values)});
  }
}

std::unique_ptr<Learner> make_asppa_learner(const Network& network, const std::vector<Point>& points,
                                            const Settings& settings, const Log& training, uint64_t seed) {
  initialise_network(network, seed);
  return std::make_unique<AsppaLearner>(network, points, settings, training, seed);
}

}  // namespace poise
