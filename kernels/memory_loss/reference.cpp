#include "kernels/memory_loss/memory_loss.h"
#include "kernels/selftest/temn_reference.h"

namespace poise {

void check_memory_loss(Trial& trial) {
  for (const bool shared_relation : {false, true}) {
    const HostPairs pairs = trial.pairs();
    const int64_t positives = std::ssize(pairs.users);
    MemoryReference model(trial, positives);
    const PairScore score = [&](int64_t row, int column) {
      return model.score(row, pairs.places[row][column], pairs.places[row][shared_relation ? 0 : column]);
    };
    const Hinge hinge = hinge_clear_of(pairs, score);
    const auto losses = [&] { return reference_hinges(pairs, hinge, score); };

    MemoryLoss op{pairs.device,
                  trial.upload(model.means),
                  trial.upload(model.places),
                  trial.upload(model.keys),
                  trial.upload(model.memory),
                  hinge,
                  shared_relation,
                  trial.upload(std::vector<float>(positives, NAN)),
                  trial.output(positives, trial.sizes.dim)};
    op.place_gradients = trial.sums_for(op.places);
    op.key_gradients = trial.sums_for(op.keys);
    op.memory_gradients = trial.sums_for(op.memory);
    trial.stream.run(op);

    const auto total = [&] { return sum_of(losses()); };
    trial.expect_close("losses", trial.stream.download(op.losses), losses(), 2e-5, 0.1);
    trial.expect_gradient("mean gradient", trial.download(op.mean_gradients), model.means, total);
    trial.expect_gradient("place gradient", op.place_gradients->download(), model.places, total);
    trial.expect_gradient("key gradient", op.key_gradients->download(), model.keys, total);
    trial.expect_gradient("memory gradient", op.memory_gradients->download(), model.memory, total);
  }
}

}  // namespace poise
