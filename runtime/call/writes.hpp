#pragma once

#include <cstddef>
#include <ixjit/internal/calls.hpp>
#include <span>
#include <vector>

#include "runtime/call/function_trace.hpp"

namespace ixjit {

/// The inputs that a traced function writes to. It was traced as if each had memory of its own, so
/// every call is held to that.
class Writes {
 public:
  /// Adds a last result to `whole`, in place, for each write that has a value. One to an input that
  /// is also an `out` is left out, as that result would overwrite it.
  Writes(FunctionTrace& trace, Traced& whole);

  /// The inputs that the last results are.
  const std::vector<std::size_t>& in_place() const { return in_place_; }

  /// Refuses one that is read-only, or overlaps itself or another input. Their types are valid.
  void check(const Function::State& function, std::span<const Tensor> inputs) const;

 private:
  std::vector<std::size_t> written_;
  std::vector<std::size_t> in_place_;
  std::vector<bool> is_apart_;  ///< for each input: whether it is distinct, and only read
};

}  // namespace ixjit
