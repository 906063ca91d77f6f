#pragma once

// What a template builds: a Node says which element goes where, and nothing of speed.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <ixjit/expr.hpp>
#include <ixjit/operations.hpp>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "codegen/ir/transfer.hpp"
#include "codegen/terms/graph.hpp"
#include "sizes/shape.hpp"

namespace ixjit {

/// One i64 term an axis.
using Coordinates = std::vector<Term>;

/// Gives a node's rule the elements of that node's operands. Reading one is what fuses it.
class Reader {
 public:
  virtual ~Reader() = default;
  virtual Graph& graph() = 0;

  /// `at` must be inside the operand everywhere, also on the side that a select does not choose.
  virtual Term read(std::size_t operand, const Coordinates& at) = 0;
};

// A rule runs only if all shapes are known and its node may have elements. An extent that varies
// may still be zero, and the rule's term is then not evaluated. It captures no Expr, so that a long
// chain can be freed without recursion.

/// The call's input of that index.
struct Input {
  std::size_t index;
};

/// Data that came with the expression, such as a list used as an index. Row-major.
struct Literal {
  std::vector<std::byte> bytes;
};

/// A tensor with a rule for each element.
struct Mapped {
  std::function<Term(Reader&, const Coordinates&)> element;
  /// What prices see instead, where `element` will prove simpler than they can foresee. It reads
  /// the same nodes, and depends on the same coordinates.
  std::function<Term(Reader&, const Coordinates&)> priced_as = {};
};

/// Operand 0, an integer tensor, as i64 coordinates on an axis, by `mode='raise'`. It is checked
/// whole, even if nothing reads it. Not to be read where the extent is zero.
struct Checked {
  std::string operation;  ///< for the message
  std::size_t axis;
  /// With more than one, the last axis of the index has a column for each, and they are for `axis`
  /// onward. It is then read one column at a time.
  Shape extents;

  /// An offset or a count is an i64, and has one of these values if that is what is wrong with it.
  enum class Meaning : std::uint8_t { index, offset, count };
  static constexpr std::int64_t negative = std::numeric_limits<std::int64_t>::min();
  static constexpr std::int64_t falling = negative + 1;

  Meaning meaning = Meaning::index;
  std::optional<std::string> name = {};  ///< of what the operand was made from
};

/// Operand 0 with updates applied, in the row-major order of `extents`.
struct Scattered {
  struct Update {
    /// An axis that is given as a bare loop variable, or as an affine function of one, makes that
    /// loop free. Other loops keep their order.
    Coordinates at;
    Term value;
    Term guard = {};
  };

  Shape extents;  ///< if one is zero, `update` never runs
  std::function<Update(Reader&, const Coordinates& loops)> update;  ///< never reads operand 0
  Reduce reduce = Reduce::assign;
  bool include_self = true;
  bool unique = false;
};

/// For operand 0, a bool tensor with elements: the `bits` and then the `table` of a Count, as one
/// vector of i64. Its last element is the number of true flags.
struct Counted {};

/// Rank 1: operand 2's elements where operand 0, a bool tensor of its shape, is true. Operand 1 is
/// the Counted table of operand 0. Past the count, its elements are unspecified. Those that share
/// operands 0 and 1 and a length share a pass over the mask.
struct Compacted {};

/// The operands side by side on an axis. Each is written to its place, so nothing need be proved of
/// the order of their `starts`.
struct Joined {
  std::size_t axis;
  std::vector<Size> starts;
};

/// Totals along the last of `extents`, as a Fold does. Its values have the node's dtype.
struct Folded {
  struct Step {
    Term value;
    Coordinates at;  ///< the element that the total gives. It is affine in the loops
    Term begin = {};
    Term end = {};
    Term if_empty = {};  ///< the element of a segment with no steps
  };

  Shape extents;
  std::function<Step(Reader&, const Coordinates& loops)> step;
  Grouping grouping;
  bool has_segments = false;
};

/// i64, rank 1: the positions of operand 0, whose elements are in `0..keys-1`, in a stable order.
struct Sorted {
  Size keys;
};

using Rule = std::variant<Input, Literal, Mapped, Joined, Checked, Scattered, Counted, Compacted,
                          Folded, Sorted>;

/// One an operand. None stands for zero, as do those left off the end.
using Gradients = std::vector<std::optional<Expr>>;

/// The gradient of each operand that is `wanted`, given that of `result`. Like a rule, it captures
/// no Expr and runs only if all shapes are known.
using Gradient =
    std::function<Gradients(const Expr& result, const Expr& g, const std::vector<bool>& wanted)>;

struct Node {
  std::string_view operation;  ///< a literal, for `explain`
  DType dtype = DType::f32;
  Shape shape;
  std::vector<Expr> operands;
  Rule rule;
  Gradient gradient = {};
  /// If given, it is all that tells the rule from another of that operation, type and operands.
  std::optional<SizedBits> parameter = {};
  std::string name = {};    ///< what messages call it, if the user could point at it
  std::uint64_t trace = 0;  ///< set by `make`
  std::size_t serial = 0;   ///< likewise: later nodes of a Trace have greater ones
  Dims hints = {};          ///< likewise: the shape in this call, which `Expr::shape` lends
};

/// Validates the node's type, and tells the Trace in progress of it.
Expr make(Node node);

/// As `x.shape()`, which pins it.
const Shape& shape_of(const Expr& x);

inline const Expr& operand_of(const Expr& result, std::size_t index) {
  return result.node()->operands[index];
}

/// The rule of a Mapped node, if it is a `Named`. Templates so recognise what they have made.
template <class Named>
const Named* element_rule(const Expr& expr) {
  const auto* mapped = std::get_if<Mapped>(&expr.node()->rule);
  return mapped == nullptr ? nullptr : mapped->element.template target<Named>();
}

/// The gradient of a node that is linear in its first operand and ignores the others.
Gradient linear(std::function<Expr(const Expr& g)> transposed);

/// Under `infer`: a tensor of which only the type can be told.
Expr placeholder(std::string_view operation, DType dtype, const Shape& shape);

/// A new name for `value`. It shares the Node, so lowering sees one tensor, while `vjp` tells the
/// two apart. All of its gradient goes to the first of `originals`, and zeros go to the others.
Expr alias(const Expr& value, std::vector<Expr> originals);

/// The result of an operation that changes nothing.
Expr alias(const Expr& x);

/// `value`, in place of `original`, which has the same elements but costs more. Lowering sees only
/// the one, and `vjp` only the other.
inline Expr stand_in(const Expr& value, const Expr& original) { return alias(value, {original}); }

/// `value`, the result of an operation that had no use for the elements of `unread`.
Expr ignoring(const Expr& value, std::vector<Expr> unread);

/// Those of an alias, or null if `expr` is none.
const std::vector<Expr>* originals_of(const Expr& expr);

/// Tells an alias from its original, although they share a Node.
const void* identity_of(const Expr& expr);

/// The tensors that a gradient of `expr` flows to.
std::span<const Expr> sources_of(const Expr& expr);

/// All that `expr` was made from, for its elements or for its gradient.
std::vector<const Expr*> parts_of(const Expr& expr);

/// What `expr` is, made in the current Trace from other parts.
Expr remade(const Expr& expr, std::vector<Expr> parts);

}  // namespace ixjit
