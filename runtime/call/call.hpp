#pragma once

#include <absl/container/inlined_vector.h>
#include <cstddef>
#include <cstdint>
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
       std::span<const std::int64_t> numbers, const Context& context)
      : function_(function),
        back_end_(*function.runtime->back_end),
        on_gpu_(function.runtime->options.device.kind != Device::Kind::cpu),
        inputs_(inputs),
        out_(out),
        numbers_(function.literals.empty() ? numbers : function.literals),
        context_(&context) {}

  std::vector<Tensor> run();

  /// After `run`: all that goes with its tensors.
  Results results_with(std::vector<Tensor> tensors) const;

 private:
  friend class CallTrace;

  /// What a Probe found.
  struct Answer {
    std::shared_ptr<const Entry> probe = {};
    Dims tape_inputs = {};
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
  void allocate_results(std::size_t count, std::vector<Tensor>& results);

  // Data that shapes depend on: probe.cpp.
  void ask();
  void follow(Answer answer);
  Answer evaluate(const Probe& probe, const Stage& stage, StageNumbers numbers);
  std::vector<Tensor> compute(const Probe& probe, const Stage& stage, StageNumbers numbers);
  Dims fetch(const Tensor& tensor, bool on_device);

  /// Traces from the start, and adds the entries that are missing: trace.cpp. If the signature is
  /// `hot`, nothing varies.
  void plan(bool hot);
  void record() const;

  BackEnd::Place place_of(std::size_t input) const {
    return input < places_.size() ? places_[input] : BackEnd::Place::device;
  }

  /// How many numbers of the signature are an input's bits, which kernels are then passed.
  std::size_t value_words(std::size_t input) const {
    if (place_of(input) != BackEnd::Place::host || !inputs_[input].shape().empty()) return 0;
    return inputs_[input].dtype() == DType::c128 ? 2 : 1;
  }

  static constexpr std::size_t usual_operands = 16;

  Function::State& function_;
  BackEnd& back_end_;
  bool on_gpu_;
  std::span<const Tensor> inputs_;
  std::span<const Tensor> out_;
  std::span<const std::int64_t> numbers_;
  const Context* context_;

  Signature signature_;          ///< of the next entry
  std::size_t first_value_ = 0;  ///< where those bits are in the first signature
  std::size_t alignment_ = 1;    ///< the most that kernels can use, which fresh results have
  absl::InlinedVector<const void*, usual_operands> input_data_;  ///< then each Answer's
  absl::InlinedVector<void*, usual_operands> result_data_;
  absl::InlinedVector<BackEnd::Place, usual_operands> places_;  ///< only on a GPU
  absl::InlinedVector<Overlap, 2> overlaps_;
  std::vector<Answer> answers_;
  std::size_t path_bytes_ = 0;  ///< of their Probes
  bool lacked_kernels_ = false;
  Match match_;  ///< the entry that the walk has come to
};

/// The value of an integer or a bool, whose DType is the second number, from its bits.
std::int64_t integer_of_bits(std::int64_t bits, std::int64_t dtype);

}  // namespace ixjit
