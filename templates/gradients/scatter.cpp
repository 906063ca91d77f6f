// The gradients of each reduction. They are built of gathers and scatters, so `vjp` nests.

#include "base/fail.hpp"
#include "templates/core/constant.hpp"
#include "templates/core/elementwise.hpp"
#include "templates/core/number.hpp"
#include "templates/core/remap.hpp"
#include "templates/core/selection.hpp"
#include "templates/core/shape.hpp"
#include "templates/gradients/product.hpp"

namespace ixjit {
namespace {

/// One scatter and the gradient of its result, with what its two gradients have in common.
class ScatterBackward {
 public:
  ScatterBackward(const Expr& result, const Expr& g, const Selection& selection,
                  const ScatterOptions& options)
      : result_(result),
        g_(g),
        x_(operand_of(result, 0)),
        values_(result.node()->operands.back()),
        selection_(selection),
        options_(options) {
    const bool only_moves = options.reduce == Reduce::assign || options.reduce == Reduce::add;
    if (only_moves || is_inexact(result.dtype())) return;
    fail(ErrorKind::type, "{}: the gradient of this reduction needs floats, not {}; use astype",
         selection.operation, type_name(result));
  }

  Expr for_x() {
    if (options_.reduce == Reduce::assign || !options_.include_self) {
      return scattered(g_, selection_, 0);
    }
    switch (options_.reduce) {
      case Reduce::add:
        return g_;
      case Reduce::mean:
        return share();
      case Reduce::mul:
        return narrow(widened(g_) * conjugated(product_of_values()));
      default:
        return where(is_result(x_, result_), share(), 0);
    }
  }

  Expr for_values() {
    switch (options_.reduce) {
      case Reduce::assign:
        return selection_.unique ? at_updates(g_) : where(is_last_writer(), at_updates(g_), 0);
      case Reduce::add:
        return at_updates(g_);
      case Reduce::mean:
        return at_updates(share());
      case Reduce::mul:
        return narrow(at_updates(widened(g_)) * conjugated(other_factors()));
      default:
        return where(is_winning_value(), at_updates(share()), 0);
    }
  }

 private:
  Expr narrow(const Expr& x) const { return astype(x, result_.dtype()); }

  Expr at_updates(const Expr& x) const { return gathered(x, selection_); }

  /// `values` reduced into a tensor that starts as `start` everywhere.
  static Expr reduced(const Selection& selection, const Scalar& start, const Expr& values,
                      Reduce reduce) {
    const DType dtype = values.dtype();
    return scattered(uniform(dtype, selection.source(), to_bits("vjp", start, dtype)), selection,
                     values, {.reduce = reduce});
  }

  Expr is_last_writer() const {
    const Selection updates = selection_.without_rows();
    const Shape& shape = updates.view.shape;
    const Expr turn = reshaped(arange(integer_scalar(element_count(shape))), shape);
    return gathered(reduced(updates, -1, turn, Reduce::amax), updates) == turn;
  }

  /// What each of those who share the gradient of an element gets.
  const Expr& share() {
    if (share_) return *share_;
    const Expr count = options_.reduce == Reduce::mean ? participants() : winners();
    const DType dtype = computing_dtype(g_.dtype());
    return share_.emplace(narrow(astype(g_, dtype) / astype(maximum(count, 1), dtype)));
  }

  Expr participants() const {
    return reduced(selection_.without_rows(), options_.include_self, uniform(DType::i64, {}, {1}),
                   Reduce::add);
  }

  const Expr& is_winning_value() {
    return is_winning_ ? *is_winning_
                       : is_winning_.emplace(is_result(values_, at_updates(result_)));
  }

  Expr winners() {
    const Expr count = reduced(selection_, 0, astype(is_winning_value(), DType::i64), Reduce::add);
    return options_.include_self ? count + astype(is_result(x_, result_), DType::i64) : count;
  }

  /// Each value alone, and those at each element together.
  const Product& factors() { return factors_ ? *factors_ : factors_.emplace(Product::of(values_)); }
  const Product& products() {
    if (products_) return *products_;
    return products_.emplace(factors().mapped(
        [&](const Expr& part) { return reduced(selection_, 1, part, Reduce::mul); },
        [&](const Expr& part) { return reduced(selection_, 0, part, Reduce::add); }));
  }

  Expr product_of_values() {
    Expr plain = reduced(selection_, 1, widened(values_), Reduce::mul);
    if (selection_.unique || !factors().scaled) return plain;
    return stand_in(products().value(), plain);
  }

  /// For each update, the product of the other factors at its element.
  Expr other_factors() {
    if (selection_.unique) return at_updates(widened(x_));
    const auto pick = [&](const Expr& part) { return at_updates(part); };
    Product others = products().mapped(pick, pick).without(factors());
    if (options_.include_self) others = others.times(Product::of(at_updates(x_)));

    const Expr value = others.value();
    const auto refuse = [](const Expr&, const Expr&, const std::vector<bool>&) -> Gradients {
      fail(ErrorKind::value,
           "vjp: the gradient of the values of a scatter with reduce='mul' cannot be "
           "differentiated again, since the result would be wrong at zeros");
    };
    const auto same = [](Reader& in, const Coordinates& at) { return in.read(0, at); };
    return make({"mul", value.dtype(), shape_of(value), {value}, Mapped{same}, refuse});
  }

  const Expr& result_;
  const Expr& g_;
  const Expr& x_;
  const Expr& values_;
  const Selection& selection_;
  const ScatterOptions& options_;

  std::optional<Expr> share_;
  std::optional<Expr> is_winning_;
  std::optional<Product> factors_;
  std::optional<Product> products_;
};

}  // namespace

Gradients scatter_gradients(const Expr& result, const Expr& g, const std::vector<bool>& wanted,
                            const Selection& selection, const ScatterOptions& options) {
  ScatterBackward backward(result, g, selection, options);
  Gradients gradients(wanted.size());
  // The values' comes first, since it reads what that of `x` may overwrite.
  if (wanted.back()) gradients.back() = backward.for_values();
  if (wanted.front()) gradients.front() = backward.for_x();
  return gradients;
}

}  // namespace ixjit
