// The gradients of each reduction. They are built of gathers and scatters, so `vjp` nests.

#include <limits>

#include "base/fail.hpp"
#include "templates/constant.hpp"
#include "templates/elementwise.hpp"
#include "templates/remap.hpp"
#include "templates/selection.hpp"
#include "templates/shape.hpp"

namespace ixjit {
namespace {

/// One scatter, and what its two gradients have in common.
class ScatterBackward {
 public:
  ScatterBackward(const Expr& result, const Selection& selection, const ScatterOptions& options)
      : result_(result),
        x_(operand_of(result, 0)),
        values_(result.node()->operands.back()),
        selection_(selection),
        options_(options) {
    const bool only_moves = options.reduce == Reduce::assign || options.reduce == Reduce::add;
    if (only_moves || is_float(result.dtype()) || is_complex(result.dtype())) return;
    fail(ErrorKind::type, "{}: the gradient of this reduction needs floats, not {}; use astype",
         selection.operation, type_name(result));
  }

  Expr for_x(const Expr& g) const {
    if (options_.reduce == Reduce::assign || !options_.include_self) {
      return scattered(g, selection_, 0);
    }
    switch (options_.reduce) {
      case Reduce::add:
        return g;
      case Reduce::mean:
        return shared_among(g, participants());
      case Reduce::mul:
        return narrow(widen(g) * conjugated(product_of(widen(values_))));
      default:
        return where(is_result(x_, result_), shared_among(g, winners()), 0);
    }
  }

  Expr for_values(const Expr& g) const {
    switch (options_.reduce) {
      case Reduce::assign:
        return selection_.unique ? at_updates(g) : where(is_last_writer(), at_updates(g), 0);
      case Reduce::add:
        return at_updates(g);
      case Reduce::mean:
        return at_updates(shared_among(g, participants()));
      case Reduce::mul: {
        Expr others = other_values();
        if (options_.include_self) others = others * at_updates(widen(x_));
        return narrow(at_updates(widen(g)) * conjugated(others));
      }
      default:
        return where(is_winning_value(), at_updates(shared_among(g, winners())), 0);
    }
  }

 private:
  /// Products are taken in double precision, where the factors of narrower dtypes rarely overflow.
  static Expr widen(const Expr& x) {
    return astype(x, is_complex(x.dtype()) ? DType::c128 : DType::f64);
  }
  Expr narrow(const Expr& x) const { return astype(x, result_.dtype()); }

  Expr at_updates(const Expr& x) const { return gathered(x, selection_); }
  Expr everywhere(const Scalar& number, DType dtype) const {
    return full(x_.shape(), number, dtype);
  }

  Expr count_onto(const Expr& start, const Expr& flags) const {
    return scattered(start, selection_, astype(flags, DType::i64), {.reduce = Reduce::add});
  }

  Expr product_of(const Expr& factors) const {
    return scattered(everywhere(1, factors.dtype()), selection_, factors, {.reduce = Reduce::mul});
  }

  Expr shared_among(const Expr& g, const Expr& count) const {
    const DType dtype = is_half(g.dtype()) ? DType::f32 : g.dtype();
    return narrow(astype(g, dtype) / astype(maximum(count, 1), dtype));
  }

  Expr is_last_writer() const {
    const Expr turn = reshaped(arange(element_count(values_.shape())), values_.shape());
    const Expr last =
        scattered(everywhere(-1, DType::i64), selection_, turn, {.reduce = Reduce::amax});
    return at_updates(last) == turn;
  }

  Expr participants() const {
    return count_onto(everywhere(options_.include_self, DType::i64), uniform(DType::i64, {}, {1}));
  }

  Expr is_winning_value() const { return is_result(values_, at_updates(result_)); }

  Expr winners() const {
    const Expr start = options_.include_self ? astype(is_result(x_, result_), DType::i64)
                                             : everywhere(0, DType::i64);
    return count_onto(start, is_winning_value());
  }

  /// For each update, whether another one at its element has the flag.
  Expr another_has(const Expr& flag) const {
    return at_updates(count_onto(everywhere(0, DType::i64), flag)) > astype(flag, DType::i64);
  }

  /// For each update, the product of the other values at its element. Only a finite value that is
  /// not zero can be divided out again, so zeros and infinities are counted instead. NaN is both.
  Expr other_values() const {
    const Expr values = widen(values_);
    if (selection_.unique) return full(values.shape(), 1, values.dtype());
    const Expr vanishes = is_result(values, full(Dims{}, 0, values.dtype()));
    const Expr explodes = values * 0 != 0;
    const Expr sign =
        is_complex(values.dtype()) ? full(Dims{}, 1, values.dtype()) : where(values < 0, -1.0, 1.0);
    const Expr regular = where(vanishes | explodes, sign, values);

    const Expr quotient = at_updates(product_of(regular)) / regular;
    const Expr finite = where(another_has(vanishes), 0, quotient);
    const Expr others =
        where(another_has(explodes), finite * std::numeric_limits<double>::infinity(), finite);
    return elementwise(
        "mul", others.dtype(), {others, values},
        [](Graph&, const Terms& terms) { return terms[0]; },
        [](const Expr&, const Expr&, std::size_t) -> std::optional<Expr> {
          fail(ErrorKind::value,
               "vjp: the gradient of a scatter with reduce='mul' cannot be differentiated again "
               "for its values, since the result would be wrong at zeros");
        });
  }

  const Expr& result_;
  const Expr& x_;
  const Expr& values_;
  const Selection& selection_;
  const ScatterOptions& options_;
};

}  // namespace

Expr scatter_x_gradient(const Expr& result, const Expr& g, const Selection& selection,
                        const ScatterOptions& options) {
  return ScatterBackward(result, selection, options).for_x(g);
}

Expr scatter_values_gradient(const Expr& result, const Expr& g, const Selection& selection,
                             const ScatterOptions& options) {
  return ScatterBackward(result, selection, options).for_values(g);
}

}  // namespace ixjit
