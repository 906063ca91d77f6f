// What the formulas compute is tested end to end, on each back end. This pins how little a back end
// has to spell.

#include "codegen/terms/expansions.hpp"

#include <algorithm>
#include <doctest/doctest.h>

#include "codegen/terms/reductions.hpp"

namespace ixjit {
namespace {

constexpr std::array arithmetic_dtypes{DType::i8,  DType::u16, DType::i64, DType::u64,
                                       DType::f32, DType::f64, DType::c64, DType::c128};

bool is_primitive(const TermData& step, DType from) {
  const Op op = step.op;
  if (op == Op::select || op == Op::pair || op == Op::low_half || op == Op::high_half) return true;
  if (is_complex(from) || is_complex(step.dtype)) return false;
  if (op == Op::constant || op == Op::reinterpret) return true;
  if (op == Op::absolute || op == Op::floor || op == Op::sqrt) return is_float(from);
  if (is_half(from) || is_half(step.dtype)) {
    return op == Op::convert &&
           std::minmax({from, step.dtype}) == std::pair(DType::f16, DType::f32);
  }
  const OpTraits& traits = traits_of(op);
  if (traits.kind != OpTraits::Kind::arithmetic)
    return is_comparison(op) || traits.kind == OpTraits::Kind::primitive;
  return !traits.needs_order && op != Op::conjugate;
}

void check_primitives(const Formula& formula) {
  CHECK(formula.evaluate(true, true,
                         [](const TermData& step, DType from, const std::array<bool, 3>& operands) {
                           return is_primitive(step, from) &&
                                  std::ranges::count(operands, true) == traits_of(step.op).arity;
                         }));
}

}  // namespace

TEST_CASE("arithmetic expands to primitives on real numbers") {
  for (const DType dtype : arithmetic_dtypes) {
    for (const Op op : {Op::negate, Op::multiply, Op::divide, Op::floor_divide, Op::modulo,
                        Op::minimum, Op::not_equal}) {
      INFO(name_of(op), ".", name_of(dtype));
      if (!is_complex(dtype) || !traits_of(op).needs_order)
        check_primitives(formula_of({.op = op}, dtype));
    }
  }
}

TEST_CASE("casts and reductions expand to primitives") {
  std::vector<DType> dtypes{DType::boolean, DType::f16, DType::bf16};
  dtypes.insert(dtypes.end(), arithmetic_dtypes.begin(), arithmetic_dtypes.end());
  for (const DType from : dtypes) {
    INFO(name_of(from));
    for (const DType to : dtypes) check_primitives(formula_of({.op = Op::cast, .dtype = to}, from));
    for (const Reduce reduce : {Reduce::assign, Reduce::add, Reduce::mul, Reduce::mean}) {
      const Reducer reducer{reduce, true, from};
      check_primitives(identity_of(reducer));
      check_primitives(lift_of(reducer));
      check_primitives(combine_of(reducer));
      check_primitives(finish_of(reducer, DType::i64));
    }
  }
}

}  // namespace ixjit
