#pragma once

// From Exprs to Transfers: what is fused, what goes through workspace, and in which order.

#include <cstddef>
#include <cstdint>
#include <ixjit/error.hpp>
#include <ixjit/expr.hpp>
#include <string>
#include <vector>

#include "codegen/ir/transfer.hpp"
#include "templates/core/node.hpp"

namespace ixjit {

/// A result that may share bytes with an input.
struct Overlap {
  std::size_t result;
  std::size_t input;
  bool same;  ///< they have one address and one layout

  friend bool operator==(const Overlap&, const Overlap&) = default;
};

/// One signature of a Function, traced. Results do not overlap each other.
struct Traced {
  std::vector<SizedType> inputs;
  std::vector<SizedType> result_types;
  std::vector<Expr> results;
  std::vector<Overlap> overlaps = {};
  std::vector<Expr> checks = {};  ///< Checked nodes that count even if no result reads them
  bool deterministic = true;
};

/// An index tensor whose elements have the positions `first_position` onward, row-major.
/// A kernel reports a bad index as its position and its value; the least position is the first.
struct IndexCheck {
  Size first_position;
  std::string operation;
  std::string name;  ///< of the index tensor; empty if it is computed
  SizedType type;    ///< with an extent of 1 on each axis along which it only repeats
  std::size_t axis;
  Shape extents;  ///< of `axis` onward, one for each column of the index
  Checked::Meaning meaning = Checked::Meaning::index;
};

struct Step {
  Transfer transfer;
  bool only_checks = false;  ///< not counted in `Plan::kernels`
  std::string purpose = {};  ///< for `explain`: why it is a step of its own, if it is not obvious
};

/// Steps run in order. After one that met a bad index, the rest must not run.
struct Program {
  std::vector<Step> steps;
  std::vector<IndexCheck> checks;  ///< by position
  Size workspace_bytes = 0;
  std::vector<std::byte> constants;
  std::size_t terms_built = 0;  ///< the work of lowering, by a count that no clock can blur
};

/// Call it while the Trace lives.
Program lower(const Traced& traced);

/// The error for a bad index. `value` is sign- or zero-extended from the index's dtype.
/// Sizes are read as they are on the current Tape, which for a later call adopts the plan's.
Error describe_bad_index(const std::vector<IndexCheck>& checks, std::int64_t position,
                         std::uint64_t value);

/// The "transfer" stage of `explain`.
std::string to_string(const Program& program);

}  // namespace ixjit
