// The gradients of each reduction. They are built of gathers and scatters, so `vjp` nests.

#include <limits>

#include "base/fail.hpp"
#include "templates/core/constant.hpp"
#include "templates/core/elementwise.hpp"
#include "templates/core/remap.hpp"
#include "templates/core/selection.hpp"
#include "templates/core/shape.hpp"

namespace ixjit {
namespace {

// A NaN factor both vanishes and explodes.
Expr vanishes(const Expr& factor) { return is_result(factor, full(Dims{}, 0, factor.dtype())); }
Expr explodes(const Expr& factor) { return factor * 0 != 0; }

/// Such factors give way to their sign.
Expr made_regular(const Expr& factor) {
  const Expr sign =
      is_complex(factor.dtype()) ? full(Dims{}, 1, factor.dtype()) : where(factor < 0, -1.0, 1.0);
  return where(vanishes(factor) | explodes(factor), sign, factor);
}

/// Of an f64 or a c128, whose larger part stands for it.
Expr magnitude(const Expr& x) {
  if (!is_complex(x.dtype())) return maximum(x, -x);
  const Expr imaginary = astype(x * Scalar(Scalar::Complex{0, 1}), DType::f64);
  return maximum(magnitude(astype(x, DType::f64)), magnitude(imaginary));
}

Expr is_normal(const Expr& x) {
  using Limits = std::numeric_limits<double>;
  return (magnitude(x) >= Limits::min()) & (magnitude(x) <= Limits::max());
}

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
    if (only_moves || is_inexact(result.dtype())) return;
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
        return narrow(widen(g) *
                      conjugated(product_of(widen(everywhere(1, g.dtype())), widen(values_))));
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
      case Reduce::mul:
        return narrow(at_updates(widen(g)) * conjugated(other_factors()));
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

  Expr product_of(const Expr& start, const Expr& factors) const {
    return scattered(start, selection_, factors, {.reduce = Reduce::mul});
  }

  Expr shared_among(const Expr& g, const Expr& count) const {
    const DType dtype = computing_dtype(g.dtype());
    return narrow(astype(g, dtype) / astype(maximum(count, 1), dtype));
  }

  Expr is_last_writer() const { return is_last_among(uniform(DType::boolean, {}, {1})); }

  /// For each update, whether it is the last one at its element that has the flag.
  Expr is_last_among(const Expr& flags) const {
    const Expr turn = reshaped(arange(element_count(values_.shape())), values_.shape());
    const Expr last = scattered(everywhere(-1, DType::i64), selection_, where(flags, turn, -1),
                                {.reduce = Reduce::amax});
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

  Expr start_factor() const {
    const Expr x = widen(x_);
    return options_.include_self ? x : everywhere(1, x.dtype());
  }

  /// For each update, whether another factor at its element is of that kind.
  Expr another_factor(Expr (*is_kind)(const Expr&)) const {
    const Expr flag = is_kind(widen(values_));
    const Expr count = count_onto(astype(is_kind(start_factor()), DType::i64), flag);
    return at_updates(count) > astype(flag, DType::i64);
  }

  /// For each update, `start` times the other `values` at its element. All are finite and not zero.
  Expr regular_others(const Expr& start, const Expr& values) const {
    const Expr whole = at_updates(product_of(start, values));
    // From outside the range of f64, no one factor leads back into that of a narrower dtype.
    if (values.dtype() != values_.dtype()) return whole / values;

    // For when it is out of range, take it again without the pivot, which pulls it furthest out.
    const Expr is_small = magnitude(whole) < 1;
    const Expr pull = where(is_small, -magnitude(values), magnitude(values));
    const Expr strongest = scattered(everywhere(0, DType::f64), selection_, pull,
                                     {.reduce = Reduce::amax, .include_self = false});
    const Expr is_pivot = is_last_among(pull == at_updates(strongest));
    const Expr one = everywhere(1, values.dtype());
    const Expr pivot = at_updates(product_of(one, where(is_pivot, values, 1)));
    const Expr rest = at_updates(product_of(start, where(is_pivot, 1, values)));

    // Without a value that pulls the other way, it is only further out.
    const Expr pulls_out = (magnitude(values) < 1) == is_small;
    return where(pulls_out & ~is_normal(whole), rest * (pivot / values), whole / values);
  }

  /// For each update, the product of the other factors at its element. Only a finite one that is
  /// not zero can be divided out again, so zeros and infinities are counted instead.
  Expr other_factors() const {
    const Expr values = widen(values_);
    if (selection_.unique) return at_updates(start_factor());
    const Expr regular = regular_others(made_regular(start_factor()), made_regular(values));
    const Expr finite = where(another_factor(vanishes), 0, regular);
    const Expr others =
        where(another_factor(explodes), finite * std::numeric_limits<double>::infinity(), finite);
    return elementwise(
        "mul", others.dtype(), {others, values},
        [](Graph&, const Terms& terms) { return terms[0]; },
        [](const Expr&, const Expr&, std::size_t) -> std::optional<Expr> {
          fail(ErrorKind::value,
               "vjp: the gradient of the values of a scatter with reduce='mul' cannot be "
               "differentiated again, since the result would be wrong at zeros");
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
