#pragma once

#include <cstddef>
#include <ixjit/function.hpp>
#include <ixjit/internal/calls.hpp>
#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "base/interrupt.hpp"
#include "runtime/call/carried_values.hpp"
#include "runtime/call/function_state.hpp"
#include "sizes/tape.hpp"
#include "templates/core/trace.hpp"
#include "templates/lowering/lower.hpp"

namespace ixjit {

/// Runs a Function's tracer on one signature. `infer`, `plan` and a call each answer its questions
/// about data in their own way.
class FunctionTrace : public Trace {
 public:
  struct Outcome {
    std::vector<Expr> results;  ///< depth first
    std::shared_ptr<const Nesting> nesting;
  };

  explicit FunctionTrace(const Function::State& function);

  const Function::State& function() const { return function_; }

  /// The current one while this lives.
  Tape& tape() { return *tape_; }
  std::shared_ptr<const Tape> shared_tape() const { return tape_; }

  /// Counts each mask once, so that what it selects has one length.
  std::optional<Tally> tally(const Expr& counted) final;

  Shape strides_of(const Expr& input) const final;

  /// Adds the next input.
  Expr add_input(const SizedType& type);

  /// Adds the next input, of rank 0, as a number that kernels are passed instead of reading it.
  void add_value(DType dtype, Size low_bits, Size high_bits);

  const SizedType& input_type(std::size_t input) const { return stage_.inputs.at(input); }

  /// What the tracer gets from `passed_number`.
  void set_numbers(std::vector<Size> numbers) { numbers_ = std::move(numbers); }
  const std::vector<Size>& numbers() const { return numbers_; }

  /// Calls the tracer on the inputs so far.
  Outcome run();

  /// The stage that computes some values to carry, and last `asked`. It lasts until the next.
  const Traced& probing(const Expr& asked);

  /// Adds those values as the next inputs.
  void carry();

  /// All of the Function, into results of these layouts. None means row-major.
  Traced traced_into(std::vector<Expr> results, std::span<const SizedType> layouts);

  Effects& effects() { return effects_; }

  /// Which input `expr` is, if it is one.
  std::optional<std::size_t> input_of(const Expr& expr) const;

  /// The inputs whose memory `traced` may read.
  std::vector<std::size_t> inputs_read(const Traced& traced) const;

 private:
  /// As `tally`, for a mask of so many flags that is new.
  virtual std::optional<Tally> count(const Expr& counted, Size flags) = 0;

  Expr add(Expr expr, const SizedType& type);
  void set_results(std::vector<Expr> results, std::span<const Expr> checked);

  const Function::State& function_;
  InterruptScope interrupts_;  ///< lowering and compiling happen while a Trace lives
  std::shared_ptr<Tape> tape_ = std::make_shared<Tape>();
  Tape::Recording recording_{*tape_};
  std::vector<Expr> inputs_;
  std::vector<Size> numbers_;
  Effects effects_;
  Traced stage_;  ///< reused, since a copy of its inputs for each probe would add up
  CarriedValues carried_;
  std::vector<Expr> to_carry_;
  std::int64_t most_elements_ = 0;  ///< of an input or a mask, in this call
  std::unordered_map<const Node*, std::size_t> indices_;
  std::unordered_map<std::shared_ptr<const Node>, Tally> tallies_;  ///< by mask
};

}  // namespace ixjit
