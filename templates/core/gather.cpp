#include "templates/core/constant.hpp"
#include "templates/core/remap.hpp"
#include "templates/core/selection.hpp"
#include "templates/core/shape.hpp"

namespace ixjit {

Expr gathered(const Expr& x, const Selection& selection, const Operand& fill) {
  const Expr outside = fill_like(selection.operation, "fill", fill, x.dtype());
  if (selection.lookups.empty()) return viewed(selection.operation, x, selection.view);
  // Any index into an empty axis is either skipped or reported.
  if (is_empty(x.shape())) return ignoring(expand(outside, selection.view.shape), {x});

  const SelectionLayout& layout = selection;
  std::vector<Expr> operands = selection.operands(x);
  const std::size_t fill_operand = operands.size();
  if (layout.is_guarded()) operands.push_back(outside);

  auto element = [layout, fill_operand](Reader& in, const Coordinates& at) {
    const auto [source, guard] = layout.locate(in, at);
    const Term value = in.read(0, source);
    return guard ? in.graph().select(guard, value, in.read(fill_operand, {})) : value;
  };

  auto gradient = [layout](const Expr& result, const Expr& g, const std::vector<bool>& wanted) {
    const Selection again(layout, result);
    Gradients gradients(wanted.size());
    if (wanted.front()) gradients.front() = added_at(g, again);
    if (layout.is_guarded() && wanted.back()) {
      const Expr was_read = gathered(uniform(DType::boolean, layout.view.source, {1}), again);
      gradients.back() = sum_to(where(was_read, 0, g), {});
    }
    return gradients;
  };
  return make({layout.operation, x.dtype(), layout.view.shape, std::move(operands),
               Mapped{std::move(element)}, std::move(gradient)});
}

Expr added_at(const Expr& g, const Selection& selection) {
  if (selection.lookups.empty()) return spread(selection.operation, g, selection.view);
  return scattered(uniform(g.dtype(), selection.view.source), selection, g,
                   {.reduce = selection.unique ? Reduce::assign : Reduce::add});
}

}  // namespace ixjit
