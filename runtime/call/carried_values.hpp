#pragma once

#include <cstdint>
#include <ixjit/expr.hpp>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace ixjit {

/// What one stage of a Function stores for the later ones. Each stage starts from the operands, so
/// masks that follow from one another would otherwise cost the square of their number.
class CarriedValues {
 public:
  /// For the stage that computes `asked`: the values that it takes over from earlier stages' work,
  /// if that work has grown long enough to be worth storing them. None has over `most_elements`.
  std::vector<Expr> choose(const Expr& asked, std::int64_t most_elements);

  /// From now on, `input` has the elements of a value that was chosen.
  void carry(const Expr& value, const Expr& input) { inputs_.emplace(value.node().get(), input); }

  /// Replaces these with copies that read the carried values from their inputs.
  void substitute(std::span<Expr> roots);

  /// Whether `substitute` made this check.
  bool is_copy(const Expr& check) const { return copied_checks_.contains(check.node().get()); }

 private:
  std::vector<Expr> asked_;  ///< they keep the nodes below alive
  std::unordered_set<const Node*> computed_;
  std::unordered_map<const Node*, Expr> inputs_;
  std::unordered_set<const Node*> copied_checks_;  ///< the Trace keeps those alive
};

}  // namespace ixjit
