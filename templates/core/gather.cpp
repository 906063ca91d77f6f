#include "templates/core/constant.hpp"
#include "templates/core/remap.hpp"
#include "templates/core/selection.hpp"
#include "templates/core/shape.hpp"

namespace ixjit {
namespace {

/// The fill, if there is one, follows the indices.
struct GatherRule {
  SelectionLayout layout;

  Term operator()(Reader& in, const Coordinates& at) const {
    const auto [source, guard] = layout.locate(in, at);
    const Term value = in.read(0, source);
    return guard ? in.graph().select(guard, value, in.read(layout.lookups.size() + 1, {})) : value;
  }
};

}  // namespace

Expr gathered(const Expr& x, const Selection& selection, const Operand& fill) {
  const Expr outside = fill_like(selection.operation, "fill", fill, x.dtype());
  if (selection.is_view()) return viewed(selection.operation, x, selection.view);
  // Any index into an empty axis is either skipped or reported.
  if (is_surely_empty(shape_of(x)) || is_surely_empty(selection.view.source)) {
    return ignoring(expand(outside, selection.view.shape), {x});
  }

  const SelectionLayout& layout = selection;
  std::vector<Expr> operands = selection.operands(x);
  if (layout.is_guarded()) operands.push_back(outside);

  auto gradient = [layout](const Expr& result, const Expr& g, const std::vector<bool>& wanted) {
    const Selection again(layout, result);
    Gradients gradients(wanted.size());
    if (wanted.front()) gradients.front() = added_at(g, again);
    if (layout.is_guarded() && wanted.back()) {
      const Expr was_read = gathered(uniform(DType::boolean, layout.source(), {1}), again);
      gradients.back() = sum_to(where(was_read, 0, g), {});
    }
    return gradients;
  };
  return make({layout.operation, x.dtype(), layout.view.shape, std::move(operands),
               Mapped{GatherRule{layout}}, std::move(gradient)});
}

bool is_gather(const Node& node) {
  const auto* mapped = std::get_if<Mapped>(&node.rule);
  return mapped != nullptr && mapped->element.target<GatherRule>() != nullptr;
}

std::optional<Selection> selection_read_by(const Expr& expr) {
  if (const auto* rule = element_rule<GatherRule>(expr)) return Selection(rule->layout, expr);
  const StridedView* view = view_read_by(expr);
  return view == nullptr ? std::nullopt : std::optional(Selection("slice", *view));
}

}  // namespace ixjit
