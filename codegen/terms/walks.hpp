#pragma once

// Walks over the terms of a Graph.

#include <span>
#include <unordered_map>
#include <vector>

#include "codegen/terms/graph.hpp"

namespace ixjit {

/// Every term that `roots` need, themselves included, each after its operands.
std::vector<Term> terms_under(std::span<const Term> roots);

/// Of those that are variables, and not the literal that stands for a single step.
std::vector<Size> extents_of(std::span<const Term> loops);

/// The same value inside `loops`, and safe to evaluate there. A clamp that may be void leaves a
/// guard on whether its axis is empty. If so, what rests on it goes: no select would choose that.
Term without_voids(Term term, std::span<const Term> loops);

/// Replaces one loop variable, and simplifies anew. It never enters the dead side of a select, so
/// narrowing to one piece of a wide concat costs only the depth of its tree.
class Substitution {
 public:
  Substitution(Term variable, Term replacement) : done_{{variable.id, replacement}} {}

  Term operator()(Term term);

 private:
  Term rewrite(Term term);

  std::unordered_map<std::uint32_t, Term> done_;
};

}  // namespace ixjit
