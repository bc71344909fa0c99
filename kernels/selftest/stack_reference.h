// Recurrent layers in float64, which judge both the time loop and the scan.
#pragma once

#include "kernels/recurrent/stack.h"
#include "kernels/selftest/trial.h"

namespace poise {

class StackReference {
 public:
  enum class Kind : uint8_t { kExact, kScan, kLstm, kTimeLstm, kStgn, kPlain };
  static constexpr float kPressure = 0.125F;

  // gates(layer, token, own, below, above) gives the gates before their activations, and then the boundary's logit.
  using Vector = std::vector<double>;
  using GatesOf =
      std::function<Vector(int layer, int64_t token, const Vector& own, const Vector& below, const Vector& above)>;

  StackReference(Trial& trial, Kind kind);

  bool bounded() const { return kind_ <= Kind::kScan; }
  bool timed() const { return kind_ == Kind::kTimeLstm || kind_ == Kind::kStgn; }
  int gate_width() const {
    return (kind_ == Kind::kPlain ? 1 : kind_ == Kind::kTimeLstm ? 3 : 4) * hidden + (bounded() ? kRowAlignment : 0);
  }

  // Device memory for an op, with `upstream` as the states' gradients.
  Stack upload(Trial& trial) const;

  // Takes the hard steps from an op's forward pass, since rounding can flip one, and freezes each one's offset from its
  // sigmoid. A step that differs from the reference's by more than `tolerance` in the logit is a finding.
  void replay(Trial& trial, const Stack& stack, const GatesOf& gates, double tolerance);

  // The states' product with `upstream`, plus the boundary penalty.
  double loss(const GatesOf& gates);

  int layers;
  int hidden;
  std::vector<int64_t> offsets{0};
  int64_t tokens;
  Table upstream;  // [layers * tokens, hidden]
  Table states;    // the same, from the latest loss()
  Table boundaries;
  Table timings;  // [tokens, 3 hidden]

 private:
  double step(const GatesOf& gates, int layer, int64_t token, bool first, Table& cells);

  void step_baseline(const Vector& gates, int64_t token, bool first, Table& cells);

  Kind kind_;
  Table hard_steps_;
  Table offsets_of_steps_;
  Table penalised_;
  Table logits_;
  bool frozen_ = false;
};

}  // namespace poise
