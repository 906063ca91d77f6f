#include "templates/core/elementwise.hpp"

#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "templates/core/number.hpp"
#include "templates/core/remap.hpp"
#include "templates/core/shape.hpp"

namespace ixjit {
namespace {

/// NumPy's promotion of two integer dtypes, if it is one.
std::optional<DType> widened_integer(DType a, DType b) {
  if (!is_integer(a) || !is_integer(b)) return std::nullopt;
  if (is_signed(a) == is_signed(b)) return std::max(a, b);
  const auto [with_sign, without] = std::minmax(a, b);
  for (const DType dtype : {DType::i16, DType::i32, DType::i64}) {
    if (dtype >= with_sign && size_of(dtype) > size_of(without)) return dtype;
  }
  return std::nullopt;
}

struct ElementwiseRule {
  std::vector<Shape> shapes;
  std::function<Term(Graph&, const Terms&)> compute;

  Term operator()(Reader& in, const Coordinates& at) const {
    Terms terms;
    for (const Shape& from : shapes) {
      const std::size_t first = at.size() - from.size();
      terms.push_back(in.read(terms.size(), broadcast_coordinates(in.graph(), from, at, first)));
    }
    return compute(in.graph(), terms);
  }
};

}  // namespace

bool is_elementwise(const Node& node) {
  const auto* mapped = std::get_if<Mapped>(&node.rule);
  return mapped != nullptr && mapped->element.target<ElementwiseRule>() != nullptr;
}

Expr elementwise(std::string_view operation, DType dtype, const std::vector<Expr>& operands,
                 std::function<Term(Graph&, const Terms&)> compute, ElementGradient gradient) {
  Shape shape;
  for (const Expr& operand : operands) {
    const std::optional<Shape> both = broadcast_shapes(shape, shape_of(operand));
    if (!both) {
      fail(ErrorKind::value,
           "{}: the shapes {} and {} do not broadcast together; counted from the "
           "last axis, extents must be 1 or the same",
           operation, to_string(shape), to_string(shape_of(operand)));
    }
    shape = *both;
  }
  std::vector<Shape> shapes;
  for (const Expr& operand : operands) shapes.push_back(as_broadcast(shape_of(operand), shape));

  ElementwiseRule element{std::move(shapes), std::move(compute)};
  Node node{operation, dtype, shape, operands, Mapped{std::move(element)}, {}, SizedBits{}};
  if (!gradient) return make(std::move(node));
  node.gradient = [gradient = std::move(gradient)](const Expr& result, const Expr& g,
                                                   const std::vector<bool>& wanted) {
    Gradients gradients(wanted.size());
    for (std::size_t k = 0; k < wanted.size(); ++k) {
      const std::optional<Expr> wide = wanted[k] ? gradient(result, g, k) : std::nullopt;
      if (wide) gradients[k] = sum_to(*wide, shape_of(operand_of(result, k)));
    }
    return gradients;
  };
  return make(std::move(node));
}

DType common_dtype(std::string_view operation, const Operand& a, const Operand& b, bool may_widen) {
  const auto* left = std::get_if<Expr>(&a.value);
  const auto* right = std::get_if<Expr>(&b.value);
  if (left == nullptr && right == nullptr) {
    return std::max(default_dtype(std::get<Scalar>(a.value)),
                    default_dtype(std::get<Scalar>(b.value)));
  }
  if (left == nullptr) return right->dtype();
  if (right == nullptr || left->dtype() == right->dtype()) return left->dtype();
  const std::optional<DType> widened = widened_integer(left->dtype(), right->dtype());
  if (may_widen && widened) return *widened;
  fail(ErrorKind::type,
       "{}: the operands are {} and {}, whose dtypes do not mix; convert one with astype",
       operation, type_name(*left), type_name(*right));
}

Expr conjugated(const Expr& x) {
  if (!is_complex(x.dtype())) return x;
  return elementwise(
      "conjugate", x.dtype(), {x},
      [](Graph& graph, const Terms& terms) { return graph.apply(Op::conjugate, terms[0]); },
      [](const Expr&, const Expr& g, std::size_t) { return conjugated(g); });
}

Expr is_result(const Expr& participant, const Expr& result) {
  return (participant == result) |
         (participant != participant);  // NOLINT(misc-redundant-expression)
}

}  // namespace ixjit
