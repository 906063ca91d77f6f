#pragma once

// How an expression walks memory, which decides how a reduction of it groups its floats. All that
// is relied on is guarded, so the grouping does not depend on which numbers vary.

#include <cstddef>
#include <optional>
#include <vector>

#include "templates/core/node.hpp"

namespace ixjit {

class Layout {
 public:
  explicit Layout(const Expr& x);

  /// Those of more than one step.
  const std::vector<std::size_t>& long_axes() const { return long_axes_; }

  /// The long axis along which most of its loads are contiguous, or else the last.
  std::size_t fastest_axis() const;

  /// Whether every load takes one step of `outer` as all the steps of `inner`.
  bool continues(std::size_t outer, std::size_t inner) const;

  /// The strides of one load, in elements. An axis has none if it is looked up, or not affine.
  using Walk = std::vector<std::optional<Size>>;

 private:
  Shape shape_;
  std::vector<std::size_t> long_axes_;
  std::vector<Walk> walks_;
};

}  // namespace ixjit
