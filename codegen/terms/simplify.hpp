#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "codegen/ir/transfer.hpp"
#include "codegen/terms/graph.hpp"

namespace ixjit {

/// `destination[at] = value` over a box of loops, as a template gives it.
struct Assignment {
  std::vector<Term> loops;  ///< from `Graph::loop`
  Term value;
  Term at = {};  ///< in bytes, and affine in the loops. None: the value is there for its checks
  Pointer destination = {};
};

/// What a load may read of the elements that an assignment writes through the same tensor.
enum class Contact : std::uint8_t { apart, own_element, any };
Contact contact_of(const Assignment& assignment, Term load);

/// Finds the affine boxes: splits loops to remove divisions and boxes to remove selects, then
/// orders, merges and shares the loops, and reduces the dtype of a plain move to a width.
Move simplify(std::span<const Assignment> assignments);

}  // namespace ixjit
