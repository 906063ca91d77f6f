#pragma once

#include <cstddef>
#include <ixjit/function.hpp>
#include <ixjit/runtime.hpp>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/digest.hpp"
#include "runtime/call/plan_table.hpp"
#include "runtime/shapes/changes.hpp"
#include "runtime/shapes/journal.hpp"
#include "runtime/text/text.hpp"

namespace ixjit {

// Its members would be exported along with Function's.
struct [[gnu::visibility("hidden")]] Function::State {
  State(std::shared_ptr<Runtime::State> host, Tracer body, std::optional<std::size_t> operands,
        JitOptions chosen);

  std::shared_ptr<Runtime::State> runtime;
  Tracer tracer;
  std::optional<std::size_t> arity;
  JitOptions options;
  Digest identity;  ///< the same in another process, if it has been identified
  Digest owner;     ///< of its Declarations: its text, in whatever face, or else its identity
  Digest family;    ///< shared by Functions that differ only in their constants
  std::vector<std::string> number_names;
  std::vector<std::int64_t> literals;  ///< the numbers of every call, if a text takes its own so
  std::shared_ptr<Changes> changes;
  PlanTable table;
  Journal* journal = nullptr;  ///< if its calls are recorded

  static State& of(const Function& function) { return *function.state_; }

  /// What messages call an operand.
  std::string name_of(std::size_t input) const;

  /// Refuses the wrong number of inputs, and malformed ones.
  void validate_inputs(std::span<const TensorType> inputs, bool may_be_unknown = false) const;
};

/// Refuses too many, and malformed ones.
void validate_outs(std::span<const TensorType> outs, bool may_be_unknown = false);

std::vector<TensorType> types_of(std::span<const Tensor> tensors);

/// The largest power of two, up to `most`, that divides the address of each tensor with elements.
std::size_t common_alignment(std::span<const Tensor> tensors, std::size_t most);

}  // namespace ixjit
