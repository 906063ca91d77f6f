#include <algorithm>

#include "base/fail.hpp"
#include "templates/core/constant.hpp"
#include "templates/core/put_back.hpp"
#include "templates/core/remap.hpp"
#include "templates/core/selection.hpp"
#include "templates/core/shape.hpp"

namespace ixjit {
namespace {

/// The plainest reduction with the same result, so that back ends meet fewer cases.
ScatterOptions plainest(ScatterOptions options, DType dtype) {
  if (dtype == DType::boolean && options.reduce == Reduce::add) options.reduce = Reduce::amax;
  if (dtype == DType::boolean && options.reduce == Reduce::mul) options.reduce = Reduce::amin;
  if (options.unique && !options.include_self) options.reduce = Reduce::assign;
  if (options.reduce == Reduce::assign) options.include_self = true;
  return options;
}

Expr broadcast_values(const Expr& values, const Selection& selection) {
  // As in NumPy's assignment, leading extents of 1 may be left over.
  const Shape& target = selection.view.shape;
  Shape shape = shape_of(values);
  while (shape.size() > target.size() && agree(shape[0], 1)) shape = spliced(shape, 0, 1, {});
  if (!broadcasts_to(shape, target)) {
    fail(ErrorKind::value, "{}: values is {}, which does not broadcast to the {} that is updated",
         selection.operation, type_name(values), to_string(target));
  }
  return expand(reshaped(values, shape), target);
}

/// The values follow the indices.
struct ScatterRule {
  SelectionLayout layout;
  bool adds_to_zeros;

  Scattered::Update operator()(Reader& in, const Coordinates& loops) const {
    auto [at, guard] = layout.locate(in, loops);
    return {std::move(at), in.read(layout.lookups.size() + 1, loops), guard};
  }
};

Expr make_scatter(const Expr& x, const Selection& selection, const Operand& values,
                  const ScatterOptions& options, bool adds_to_zeros) {
  const SelectionLayout& layout = selection;
  require_reducible(layout.operation, x, options.reduce);
  const Expr updates =
      broadcast_values(tensor_like(layout.operation, "values", values, x.dtype()), selection);
  std::vector<Expr> operands = selection.operands(x);
  operands.push_back(updates);
  // Any index into an empty axis is either skipped or reported.
  if (is_surely_empty(layout.view.source) || is_surely_empty(layout.view.shape) ||
      std::ranges::any_of(operands, is_surely_empty, shape_of)) {
    return ignoring(x, {updates});
  }

  ScatterOptions how = options;
  how.unique = options.unique || layout.unique || layout.is_view();
  how = plainest(how, x.dtype());

  auto gradient = [layout, how](const Expr& result, const Expr& g,
                                const std::vector<bool>& wanted) {
    Selection again(layout, result);
    again.unique = how.unique;
    return scatter_gradients(result, g, wanted, again, how);
  };
  Scattered rule{layout.view.shape, ScatterRule{layout, adds_to_zeros}, how.reduce,
                 how.include_self, how.unique};
  const Expr result = make({layout.operation, x.dtype(), shape_of(x), std::move(operands),
                            std::move(rule), std::move(gradient)});
  return how.reduce == Reduce::assign ? put_back(result, selection) : result;
}

}  // namespace

void require_reducible(std::string_view operation, const Expr& x, Reduce reduce) {
  if (reduce > Reduce::amax) {
    fail(ErrorKind::value, "{}: {} is not a reduction", operation, static_cast<int>(reduce));
  }
  const auto refuse = [&](std::string_view why) {
    fail(ErrorKind::type, "{}: cannot reduce into {}, since {}; convert it with astype", operation,
         type_name(x), why);
  };
  if (is_float8(x.dtype()) && reduce != Reduce::assign) refuse("8-bit floats can only be moved");
  if (x.dtype() == DType::boolean && reduce == Reduce::mean) refuse("bool has no mean");
  if (is_complex(x.dtype()) && (reduce == Reduce::amin || reduce == Reduce::amax)) {
    refuse("complex numbers have no order");
  }
}

Expr scattered(const Expr& x, const Selection& selection, const Operand& values,
               const ScatterOptions& options) {
  return make_scatter(x, selection, values, options, /*adds_to_zeros=*/false);
}

Expr added_at(const Expr& g, const Selection& selection) {
  if (selection.is_view()) return spread(selection.operation, g, selection.view);
  return make_scatter(uniform(g.dtype(), selection.source()), selection, g,
                      {.reduce = selection.unique ? Reduce::assign : Reduce::add},
                      /*adds_to_zeros=*/true);
}

std::optional<Part> part_of(const Expr& expr) {
  if (originals_of(expr) != nullptr) return std::nullopt;
  if (const StridedView* view = spread_view_of(expr)) {
    return Part{operand_of(expr, 0), Selection("slice_grad", *view)};
  }
  const auto* scatter = std::get_if<Scattered>(&expr.node()->rule);
  const auto* rule = scatter == nullptr ? nullptr : scatter->update.target<ScatterRule>();
  if (rule == nullptr || !rule->adds_to_zeros) return std::nullopt;
  return Part{expr.node()->operands.back(), Selection(rule->layout, expr)};
}

}  // namespace ixjit
