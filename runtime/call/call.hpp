#pragma once

#include <absl/container/inlined_vector.h>
#include <cstddef>
#include <ixjit/function.hpp>
#include <ixjit/internal/calls.hpp>
#include <memory>
#include <span>
#include <vector>

#include "runtime/call/function_state.hpp"
#include "runtime/call/plan_table.hpp"
#include "runtime/call/signature.hpp"
#include "runtime/runtime_state.hpp"

namespace ixjit {

/// One call of a Function: its walk through the PlanTable, and the run of what it finds there.
class Call {
 public:
  Call(Function::State& function, std::span<const Tensor> inputs, std::span<const Tensor> out,
       const Context& context)
      : function_(function),
        back_end_(*function.runtime->back_end),
        on_gpu_(function.runtime->options.device.kind != Device::Kind::cpu),
        inputs_(inputs),
        out_(out),
        context_(&context) {}

  Results run();
  Rerun rerun();

 private:
  friend class CallTrace;

  /// What a Probe found.
  struct Answer {
    std::shared_ptr<const Entry> probe;
    Dims values;
    std::vector<Tensor> inputs = {};  ///< for later stages: carried values, then a tally's table
  };

  // The warm path: call.cpp.
  void sign();
  void sign_places();
  void sign_overlaps();
  [[noreturn]] void refuse(const Tensor& operand, std::string_view why) const;
  void refuse_if_unusable(const Tensor& operand) const;
  std::size_t alignment_of(const Tensor& operand) const;
  Alignments alignments() const;
  void hold_operands() const;
  void allocate_results(const Stage& stage, std::size_t count, std::vector<Tensor>& results);

  // Data that shapes depend on: probe.cpp.
  const Answer& ask(std::shared_ptr<const Entry> probe);
  Answer evaluate(const Probe& probe);
  std::vector<Tensor> compute(const Probe& probe);
  Dims fetch(const Tensor& tensor, bool on_device, bool checked);

  /// Traces from the start, and adds the entries that are missing: trace.cpp.
  std::shared_ptr<const Entry> plan(bool hot);

  BackEnd::Place place_of(std::size_t input) const {
    return input < places_.size() ? places_[input] : BackEnd::Place::device;
  }

  /// Whether an input's bits are in the signature, and kernels are passed them.
  bool is_value(std::size_t input) const {
    return place_of(input) == BackEnd::Place::host && inputs_[input].shape().empty();
  }

  static constexpr std::size_t usual_operands = 16;

  Function::State& function_;
  BackEnd& back_end_;
  bool on_gpu_;
  std::span<const Tensor> inputs_;
  std::span<const Tensor> out_;
  const Context* context_;

  Signature signature_;        ///< of the next entry
  std::size_t alignment_ = 1;  ///< the most that kernels can use, which fresh results have
  absl::InlinedVector<const void*, usual_operands> input_data_;  ///< then each Answer's
  absl::InlinedVector<void*, usual_operands> result_data_;
  absl::InlinedVector<BackEnd::Place, usual_operands> places_;  ///< only on a GPU
  std::shared_ptr<const Entry> layouts_;                        ///< only with `out`
  std::vector<Answer> answers_;
  std::size_t path_bytes_ = 0;  ///< of their Probes
};

}  // namespace ixjit
