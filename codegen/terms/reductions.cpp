#include "codegen/terms/reductions.hpp"

#include "codegen/terms/expansions.hpp"

namespace ixjit {
namespace {

// The halves of a 128-bit integer, in two's complement.

Symbol low_word(Symbol wide) { return wide.then(Op::low_half, DType::u64); }
Symbol high_word(Symbol wide) { return wide.then(Op::high_half, DType::u64); }

/// All ones if the top bit of a word is set, and else zero.
Symbol sign_of(Symbol word) { return (word.as(DType::i64) >> 63).bits(); }

Symbol add_wide(Symbol a, Symbol b) {
  const Symbol low = low_word(a) + low_word(b);
  return complex_of(low, high_word(a) + high_word(b) + (low < low_word(a)).to(DType::u64));
}

/// The floor of a mean, which fits in 64 bits as its terms did.
Symbol divide_wide(Symbol sum, Symbol count) {
  // Below zero, the floor is the complement of the complement's quotient.
  const Symbol sign = sign_of(high_word(sum));
  return (high_word(sum) ^ sign).then(Op::divide_wide, DType::u64, low_word(sum) ^ sign, count) ^
         sign;
}

// 1 is no identity of complex products: times an infinity, its zero part gives NaN. So a product of
// no factors has a mark for its real part: a signalling NaN, which no multiplication gives.

bool is_complex_product(const Reducer& reducer) {
  return reducer.reduce == Reduce::mul && is_complex(reducer.dtype);
}

/// With another `payload` it is an ordinary NaN.
Symbol empty_mark(Symbol product, std::int64_t payload = 1) {
  return highest_of(product, part_of(product.dtype())).bits() + payload;
}

Symbol marked(Symbol mark) { return complex_of(mark, mark.like(0)); }

Symbol is_empty_product(Symbol product) {
  return product.real_part().bits() == empty_mark(product);
}

Op combining_op(const Reducer& reducer) {
  const Reduce reduce = reducer.reduce;
  if (reducer.dtype == DType::boolean) {
    return reduce == Reduce::mul || reduce == Reduce::amin ? Op::bit_and : Op::bit_or;
  }
  if (reduce == Reduce::amin) return Op::minimum;
  if (reduce == Reduce::amax) return Op::maximum;
  return reduce == Reduce::mul ? Op::multiply : Op::add;
}

/// `total` gives only its dtype.
Symbol identity(const Reducer& reducer, Symbol total) {
  const DType dtype = total.dtype();
  if (reducer.sums_exactly()) return marked(total.number(0, DType::u64));
  if (is_complex_product(reducer)) return marked(empty_mark(total));
  // Adding +0 would turn a -0 into +0.
  if (is_complex(dtype))
    return complex_of(total.real(-0.0, part_of(dtype)), total.real(-0.0, part_of(dtype)));
  if (reducer.reduce == Reduce::assign) return total.like(0);
  switch (combining_op(reducer)) {
    case Op::multiply:
    case Op::bit_and:
      return total.like(1);
    case Op::minimum:
      return highest_of(total, dtype);
    case Op::maximum:
      return is_float(dtype) ? -highest_of(total, dtype) : ~highest_of(total, dtype);
    default:
      return is_float(dtype) ? total.real(-0.0, dtype) : total.like(0);
  }
}

Symbol lift(const Reducer& reducer, Symbol element) {
  if (reducer.reduce == Reduce::assign) return element;
  if (is_complex_product(reducer)) {
    return choose(is_empty_product(element), marked(empty_mark(element, 2)), element);
  }
  if (!reducer.sums_exactly()) return expand_cast(element, reducer.total_dtype());
  const Symbol word = element.to(DType::u64);
  return complex_of(word, is_signed(reducer.dtype) ? sign_of(word) : word.like(0));
}

Symbol combine(const Reducer& reducer, Symbol earlier, Symbol later) {
  if (reducer.reduce == Reduce::assign) return later;
  if (reducer.sums_exactly()) return add_wide(earlier, later);
  const Symbol both = expand_op(combining_op(reducer), earlier, later);
  if (!is_complex_product(reducer)) return both;
  return choose(is_empty_product(earlier), later, choose(is_empty_product(later), earlier, both));
}

Symbol mean(const Reducer& reducer, Symbol total, Symbol count) {
  if (reducer.sums_exactly()) return divide_wide(total, count.to(DType::u64)).to(reducer.dtype);
  if (!is_complex(reducer.dtype)) return total / count.to(total.dtype());
  const Symbol divisor = count.to(part_of(reducer.dtype));
  return complex_of(total.real_part() / divisor, total.imaginary_part() / divisor);
}

/// Knuth's two-sum.
Symbol rounding_error(Symbol a, Symbol b) {
  if (is_complex(a.dtype())) {
    return complex_of(rounding_error(a.real_part(), b.real_part()),
                      rounding_error(a.imaginary_part(), b.imaginary_part()));
  }
  const Symbol sum = a + b;
  const Symbol of_b = sum - a;
  const Symbol error = (a - (sum - of_b)) + (b - of_b);
  return choose(error.is_nan(), error.like(0), error);
}

}  // namespace

Formula rounding_error_of(DType total) { return {total, total, rounding_error}; }

Formula identity_of(const Reducer& reducer) {
  const DType total = reducer.total_dtype();
  return {total, total, [&](Symbol a, Symbol) { return identity(reducer, a); }};
}

Formula lift_of(const Reducer& reducer) {
  return {reducer.dtype, reducer.dtype, [&](Symbol a, Symbol) { return lift(reducer, a); }};
}

Formula combine_of(const Reducer& reducer) {
  const DType total = reducer.total_dtype();
  return {total, total, [&](Symbol a, Symbol b) { return combine(reducer, a, b); }};
}

Formula finish_of(const Reducer& reducer, DType count) {
  return {reducer.total_dtype(), count, [&](Symbol a, Symbol b) {
            const Symbol result = reducer.reduce == Reduce::mean ? mean(reducer, a, b) : a;
            return is_half(reducer.dtype) ? expand_cast(result, reducer.dtype) : result;
          }};
}

}  // namespace ixjit
