#include "templates/core/layout.hpp"

#include <algorithm>

#include "templates/core/elementwise.hpp"
#include "templates/core/remap.hpp"
#include "templates/core/selection.hpp"
#include "templates/core/shape.hpp"
#include "templates/core/trace.hpp"

namespace ixjit {
namespace {

using Walk = Layout::Walk;
using Walks = std::vector<Walk>;

/// The nodes that one survey looks at. What lies deeper is likely to be stored.
constexpr int most_nodes_surveyed = 32;

Walk walk_of(const Shape& strides) { return {strides.begin(), strides.end()}; }

bool is_row_major(const Walk& walk, const Shape& shape) {
  const Shape dense = row_major_strides(shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::optional<Size>& stride = walk[axis];
    if (!stride ||
        (!surely_equal(*stride, dense[axis]) && shape[axis] > 1 && *stride != dense[axis])) {
      return false;
    }
  }
  return true;
}

class Survey {
 public:
  Walks of(const Expr& x) {
    const Node& node = *x.node();
    const Walk dense = walk_of(row_major_strides(node.shape));
    if (std::holds_alternative<Input>(node.rule)) return {walk_of(Trace::current().strides_of(x))};
    if (!std::holds_alternative<Mapped>(node.rule) || --spare_nodes_ < 0) return {dense};
    if (node.operands.empty()) return {};
    if (is_elementwise(node) || node.operation == "broadcast_to") return broadcast(node);
    if (const std::optional<Selection> selection = selection_read_by(x)) {
      return selected(*selection, of(node.operands[0]));
    }
    // Where it changes nothing, as a pad of no width, fixed numbers would have made it an alias.
    for (const Expr& operand : node.operands) {
      if (shape_of(operand) == node.shape) return of(operand);
    }
    const auto is_dense = [&](const Walk& walk) {
      return is_row_major(walk, shape_of(node.operands[0]));
    };
    if (node.operation == "reshape" && std::ranges::all_of(of(node.operands[0]), is_dense)) {
      return {dense};
    }
    return {Walk(dense.size())};
  }

 private:
  Walks broadcast(const Node& node) {
    Walks walks;
    for (const Expr& operand : node.operands) {
      const Shape from = as_broadcast(shape_of(operand), node.shape);
      for (Walk walk : of(operand)) {
        for (std::size_t axis = 0; axis < from.size(); ++axis) {
          if (from[axis].is(1)) walk[axis] = 0;
        }
        walk.insert(walk.begin(), node.shape.size() - from.size(), Size(0));
        walks.push_back(std::move(walk));
      }
    }
    return walks;
  }

  static Walks selected(const Selection& selection, Walks walks) {
    const StridedView& view = selection.view;
    for (Walk& walk : walks) {
      Walk through(view.shape.size());
      for (std::size_t axis = 0; axis < view.axes.size(); ++axis) {
        const auto& [range, along] = view.axes[axis];
        const std::optional<Size>& stride = walk[axis];
        if (along && stride) through[*along] = *stride * range.step;
      }
      walk = std::move(through);
    }
    return walks;
  }

  int spare_nodes_ = most_nodes_surveyed;
};

}  // namespace

Layout::Layout(const Expr& x) : shape_(shape_of(x)), walks_(Survey().of(x)) {
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    if (shape_[axis] > 1) long_axes_.push_back(axis);
  }
}

std::size_t Layout::fastest_axis() const {
  std::vector<int> votes(shape_.size());
  for (const Walk& walk : walks_) {
    const auto is_broadcast = [&](std::size_t axis) { return walk[axis].value_or(1).is(0); };
    if (std::ranges::any_of(long_axes_, is_broadcast)) continue;
    for (const std::size_t axis : long_axes_) {
      const Size stride = walk[axis].value_or(0);
      if (stride == 1 || stride == -1) ++votes[axis];
    }
  }
  return std::ranges::max(long_axes_, {},
                          [&](std::size_t axis) { return std::pair(votes[axis], axis); });
}

bool Layout::continues(std::size_t outer, std::size_t inner) const {
  return std::ranges::all_of(walks_, [&](const Walk& walk) {
    const std::optional<Size>& coarse = walk[outer];
    const std::optional<Size>& fine = walk[inner];
    return coarse && fine && *coarse == *fine * shape_[inner];
  });
}

}  // namespace ixjit
