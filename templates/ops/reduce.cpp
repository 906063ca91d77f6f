// Reductions over axes, and running sums.

#include "base/fail.hpp"
#include "templates/core/elementwise.hpp"
#include "templates/core/reduction.hpp"
#include "templates/core/remap.hpp"
#include "templates/core/setting.hpp"
#include "templates/core/shape.hpp"

namespace ixjit {
namespace {

[[noreturn]] void refuse_dtype(std::string_view operation, const Expr& x, std::string_view why) {
  fail(ErrorKind::type, "{}: cannot be applied to {}, since {}; convert it with astype", operation,
       type_name(x), why);
}

/// As NumPy takes it for a sum or a product.
Expr widened_to_total(std::string_view operation, const Expr& x) {
  if (is_float8(x.dtype())) refuse_dtype(operation, x, "8-bit floats can only be moved");
  if (is_inexact(x.dtype())) return x;
  return astype(x, is_unsigned(x.dtype()) ? DType::u64 : DType::i64);
}

/// One call of a reduction.
class Over {
 public:
  Over(std::string_view operation, const Expr& x, const Setting& axis, bool keepdims)
      : operation_(operation), shape_(shape_of(x)), keepdims_(keepdims) {
    const SettingReader reader(operation, "axis", axis);
    if (is_none(axis)) {
      axes_ = first_axes(x.ndim());
    } else if (x.ndim() == 0 && axis.kind() == Argument::Kind::number) {
      reader.axis(1);
    } else if (const auto told = reader.distinct_axes(x.ndim())) {
      axes_ = *told;
    } else {
      const std::size_t dropped = keepdims ? 0 : std::min(reader.integers().size(), x.ndim());
      shape_ = unknown_shape(x.ndim());
      axes_ = first_axes(keepdims ? 0 : dropped);
      is_told_ = false;
    }
  }

  Expr operator()(const Expr& x, Reduce reduce) const {
    const Expr operand = is_told_ ? x : placeholder(operation_, x.dtype(), shape_);
    return reduced(operation_, operand, axes_, reduce, keepdims_);
  }

  /// The elements that go into one result.
  Size count() const {
    Shape extents;
    for (const std::size_t axis : axes_) extents.push_back(shape_[axis]);
    return extent_product(operation_, extents);
  }

 private:
  std::string_view operation_;
  Shape shape_;
  bool keepdims_;
  std::vector<std::size_t> axes_;
  bool is_told_ = true;
};

Expr extreme(std::string_view operation, Reduce reduce, const Expr& x, const Setting& axis,
             bool keepdims) {
  if (is_float8(x.dtype())) refuse_dtype(operation, x, "8-bit floats can only be moved");
  if (is_complex(x.dtype())) refuse_dtype(operation, x, "complex numbers have no order");
  const Over over(operation, x, axis, keepdims);
  if (over.count() == 0) {
    fail(ErrorKind::value, "{}: x is {}, which has no element to choose along an empty axis",
         operation, type_name(x));
  }
  return over(x, reduce);
}

}  // namespace

Expr sum(const Expr& x, const Setting& axis, bool keepdims) {
  return Over("sum", x, axis, keepdims)(widened_to_total("sum", x), Reduce::add);
}

Expr prod(const Expr& x, const Setting& axis, bool keepdims) {
  return Over("prod", x, axis, keepdims)(widened_to_total("prod", x), Reduce::mul);
}

Expr mean(const Expr& x, const Setting& axis, bool keepdims) {
  if (!is_inexact(x.dtype())) refuse_dtype("mean", x, "it is for floats and complex numbers");
  const Over over("mean", x, axis, keepdims);
  const Expr total = over(astype(x, computing_dtype(x.dtype())), Reduce::add);
  return astype(total / integer_scalar(over.count()), x.dtype());
}

Expr amax(const Expr& x, const Setting& axis, bool keepdims) {
  return extreme("amax", Reduce::amax, x, axis, keepdims);
}

Expr amin(const Expr& x, const Setting& axis, bool keepdims) {
  return extreme("amin", Reduce::amin, x, axis, keepdims);
}

Expr any(const Expr& x, const Setting& axis, bool keepdims) {
  return Over("any", x, axis, keepdims)(astype(x, DType::boolean), Reduce::amax);
}

Expr all(const Expr& x, const Setting& axis, bool keepdims) {
  return Over("all", x, axis, keepdims)(astype(x, DType::boolean), Reduce::amin);
}

Expr cumsum(const Expr& x, const Setting& axis, bool include_initial) {
  if (is_none(axis) || x.ndim() == 0) {
    return cumsum(flattened(x), is_none(axis) ? Setting(0) : axis, include_initial);
  }
  const Expr wide = widened_to_total("cumsum", x);
  const auto along = SettingReader("cumsum", "axis", axis).axis(x.ndim());
  return along ? running_sums(wide, *along, include_initial)
               : placeholder("cumsum", wide.dtype(), unknown_shape(x.ndim()));
}

}  // namespace ixjit
