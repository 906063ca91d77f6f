#pragma once

// A random expression is written in the text form and worked out by the reference at once.

#include <fmt/core.h>
#include <functional>

#include "tests/reference/scatter.hpp"
#include "tests/reference/selection.hpp"
#include "tests/support/generator/data.hpp"

namespace support {

using reference::Selection;

/// Thrown by a step that does not suit its operand. Another step is tried.
struct Unfit {};

inline void require(bool suits) {
  if (!suits) throw Unfit{};
}

/// Takes a term's `f64` gradient, and adds its operands' shares to their totals.
using Backward = std::function<void(const Array& g, std::vector<Array>& totals)>;

/// An expression and its value.
struct Term {
  std::string text;
  Array value;
  Backward backward = {};                       ///< empty where no gradient flows
  std::optional<std::size_t> operand = {};      ///< the one that it is
  std::optional<std::size_t> destination = {};  ///< the operand that it updates

  DType dtype() const { return value.dtype; }
  const Shape& shape() const { return value.shape; }
  Int rank() const { return value.rank(); }
  Int size() const { return value.size(); }

  void pass_back(const Array& g, std::vector<Array>& totals) const {
    if (backward) backward(g, totals);
  }
};

/// An operand that is used as an index with `mode='raise'`.
struct Lookup {
  std::size_t operand;
  Shape extents;  ///< one, or one for each column of tuples
};

/// What an expression has used so far.
struct Ledger {
  std::vector<Operand> operands;
  std::vector<Lookup> lookups;
  Match match = Match::bits;
  bool reads_data = false;
};

/// The terms on which an expression is written.
struct Brief {
  Int most_elements = 0;
  Flavour flavour = Flavour::wild;
  bool settings_in_tensors = false;
  bool differentiable = false;  ///< every step must know its gradient
  bool any_grouping = false;    ///< float scatters need not be exact
};

class Draft {
 public:
  Draft(Random& source, Brief terms) : random(source), brief(terms) {}

  Random& random;
  const Brief brief;
  Ledger ledger;

  void loosen(Match match);

  /// The factor by which a term may still grow.
  Int room(Int elements) const;

  Term operand(Array value);
  Term fresh(DType dtype, const Shape& shape);

  /// An operand, or a short expression of this type, which may read `near`.
  Term like(const Term& near, const Shape& shape, Flavour flavour);

  /// A number, or a rank-0 operand.
  Term scalar(DType dtype, Flavour flavour);

  /// An operand or an expression that `mode` accepts for an axis of `extent`.
  Term index(const Shape& shape, Int extent, Mode mode);
  Term mask(const Shape& shape);

  /// Integers, spelled as numbers or as new operands.
  std::string setting(Int value);
  std::string settings(const Shape& values);

  /// Axes, each counted from either end.
  Shape either_end(Shape axes, Int rank);
  std::string axis(Int which, Int rank) { return setting(either_end({which}, rank)[0]); }
  std::string axes(const Shape& which, Int rank) { return settings(either_end(which, rank)); }

  /// Some of the axes, at least one, in any order.
  Shape some_axes(Int rank);

  /// A shape that broadcasts to `shape`.
  Shape shrunk(Shape shape, bool keep_rank = false);

  /// The term that `text` spells, which reads a selection of `x`.
  Term selected(std::string text, const Term& x, const Selection& selection,
                const Term& fill = {}) const;

 private:
  Term integers(const Shape& shape, const Shape& values);
};

std::string join(const std::vector<std::string>& items);
std::string list_of(const std::vector<Term>& terms);

}  // namespace support
