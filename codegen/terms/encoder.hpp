#pragma once

#include <span>
#include <unordered_map>
#include <utility>

#include "codegen/ir/transfer.hpp"
#include "codegen/terms/graph.hpp"

namespace ixjit {

/// Writes terms out as Code. The order follows the terms' structure, not their history, so equal
/// computations give equal code and share a kernel.
class Encoder {
 public:
  /// `loops` are the enclosing loops' variables, outermost first.
  Encoder(Code& code, std::span<const Term> loops) : code_(code), loops_(loops) {}

  Ref value(Term term);

  /// Has an instruction that is there already stand for `term`.
  void preset(Term term, Ref ref) { values_[term.id] = ref; }

  /// The address sum for `offset`, whose constant is added to `pointer` instead.
  Ref address(Term offset, Pointer& pointer);

 private:
  Ref encode(Term term);
  Instruction encode_sum(Term term);
  Ref append(Instruction instruction);

  Code& code_;
  std::span<const Term> loops_;
  std::unordered_map<std::uint32_t, Ref> values_;
  std::unordered_map<std::uint32_t, Ref> addresses_;
};

}  // namespace ixjit
