// Reductions over axes and over segments. The reference knows them as scatters.

#include <algorithm>
#include <array>
#include <fmt/core.h>

#include "tests/reference/ragged.hpp"
#include "tests/reference/scatter.hpp"
#include "tests/reference/values.hpp"
#include "tests/support/generator/steps.hpp"

namespace support {
namespace {

using reference::Kind;
using reference::kind_of;
using reference::Reduce;

Reduce draw_fold(Draft& draft, DType dtype) {
  using enum Reduce;
  const Reduce reduce = draft.brief.any_grouping
                            ? draft.random.pick({add, add, mul, mean})
                            : draft.random.pick({add, add, mul, mean, amin, amax});
  require(kind_of(dtype) != Kind::opaque);
  require(kind_of(dtype) != Kind::complex || (reduce != amin && reduce != amax));
  require(kind_of(dtype) != Kind::boolean || reduce != mean);
  return reduce;
}

Array widened(const Array& x) {
  if (reference::is_inexact(x.dtype)) return x;
  return astype(x, kind_of(x.dtype) == Kind::unsigned_integer ? DType::u64 : DType::i64);
}

/// `values`, which `x` gives, reduced into `start`.
Term folded(Draft& draft, std::string text, const Term& x, const Array& values, const Array& start,
            const Selection& into, Reduce reduce) {
  const reference::Scatter scatter{start, into, values, reduce, /*include_self=*/false};
  require(draft.brief.any_grouping || !scatter.depends_on_grouping());
  draft.loosen(Match::any_zero);
  Term term{std::move(text), scatter.result()};
  if (draft.brief.differentiable) {
    term.backward = [=](Array g, std::vector<Array>& totals) {
      g.shape = start.shape;
      x.pass_back(reference::Scatter{start, into, values, reduce, false}.gradients(g).second,
                  totals);
    };
  }
  return term;
}

Array filled(const Array& element, const Shape& shape) {
  return gather(element, reference::broadcast_to({}, shape));
}

/// A dense mean is a quotient. As in NumPy, that of complex numbers rounds twice.
Term over_count(Term total, Int count) {
  const auto divided = [count](const Array& x) {
    const Array divisor = reference::scalar(x.dtype, {static_cast<long double>(count)});
    return binary(reference::Binary::divide, x, filled(divisor, x.shape));
  };
  total.value = divided(total.value);
  if (total.backward) {
    total.backward = [divided, rest = total.backward](const Array& g, std::vector<Array>& totals) {
      rest(divided(g), totals);
    };
  }
  return total;
}

Term draw_reduction(Draft& draft, const Term& x) {
  Random& random = draft.random;
  const bool is_logical =
      !draft.brief.differentiable && !draft.brief.any_grouping && random.one_in(6);
  const Reduce reduce =
      is_logical ? random.pick({Reduce::amin, Reduce::amax}) : draw_fold(draft, x.dtype());
  const bool orders = reduce == Reduce::amin || reduce == Reduce::amax;
  require(kind_of(x.dtype()) != Kind::opaque);
  require(reduce != Reduce::mean || reference::is_inexact(x.dtype()));

  const bool takes_all = x.rank() == 0 || random.one_in(5);
  const Shape axes = takes_all ? Shape{} : draft.some_axes(x.rank());
  const bool keepdims = random.one_in(3);
  Shape kept;
  Shape shape;
  for (Int axis = 0; axis < x.rank(); ++axis) {
    const bool is_reduced = takes_all || std::ranges::count(axes, axis) > 0;
    require(!is_reduced || x.shape()[axis] > 0 || is_logical ||
            (!orders && reduce != Reduce::mean));
    kept.push_back(is_reduced ? 1 : x.shape()[axis]);
    if (keepdims || !is_reduced) shape.push_back(kept.back());
  }

  constexpr std::array names{"", "sum", "prod", "mean", "amin", "amax"};
  const char* logical_name = reduce == Reduce::amin ? "all" : "any";
  const Array values = is_logical ? astype(x.value, DType::boolean)
                       : orders   ? x.value
                                  : widened(x.value);
  const bool is_quotient = reduce == Reduce::mean && kind_of(x.dtype()) == Kind::complex;
  const bool starts_at_one = reduce == Reduce::mul || reduce == Reduce::amin;
  Term term = folded(
      draft,
      fmt::format("{}({}, {}{})", is_logical ? logical_name : names.at(std::size_t(reduce)), x.text,
                  takes_all ? "None" : draft.axes(axes, x.rank()),
                  keepdims ? ", keepdims=True" : ""),
      x, values, filled(reference::scalar(values.dtype, {starts_at_one ? 1.0L : 0.0L}), kept),
      reference::broadcast_to(kept, x.shape()), is_quotient ? Reduce::add : reduce);
  term.value.shape = shape;
  return is_quotient && term.size() > 0 ? over_count(term, x.size() / term.size()) : term;
}

Term draw_cumsum(Draft& draft, const Term& x) {
  require(x.rank() > 0 && kind_of(x.dtype()) != Kind::opaque);
  const Int axis = draft.random.below(x.rank());
  const bool include_initial = draft.random.one_in(3);
  const Array values = widened(x.value);
  Shape kept = x.shape();
  kept[axis] = 1;
  const Array zeros(values.dtype, kept);
  const Selection lines = reference::broadcast_to(kept, x.shape());
  require(draft.brief.any_grouping ||
          !reference::Scatter{zeros, lines, values, Reduce::add}.depends_on_grouping());
  draft.loosen(Match::any_zero);

  Term term{fmt::format("cumsum({}, {}{})", x.text, draft.axis(axis, x.rank()),
                        include_initial ? ", True" : ""),
            cumsum(values, axis, include_initial)};
  require(term.size() <= draft.brief.most_elements);
  if (draft.brief.differentiable) {
    term.backward = [=](const Array& g, std::vector<Array>& totals) {
      const Selection back = reference::flip(g.shape, {axis});
      const Array sums = gather(cumsum(gather(g, back), axis, false), back);
      x.pass_back(
          gather(sums, reference::narrow(g.shape, axis, include_initial ? 1 : 0, x.shape()[axis])),
          totals);
    };
  }
  return term;
}

Term draw_segment_reduce(Draft& draft, const Term& x) {
  require(x.rank() > 0);
  const Reduce reduce = draw_fold(draft, x.dtype());
  const Int rows = x.shape()[0];
  const Offsets offsets = draw_offsets(draft, rows);
  Shape shape = x.shape();
  shape[0] = std::ssize(offsets.values) - 1;
  require(reference::count_of(shape) <= draft.brief.most_elements);
  const Array fill = reference::scalar(x.dtype(), {draft.random.one_in(2) ? 1.0L : 0.0L});

  constexpr std::array names{"", "add", "mul", "mean", "amin", "amax"};
  return folded(draft,
                fmt::format("segment_reduce({}, {}, '{}', {})", x.text, offsets.text,
                            names.at(std::size_t(reduce)), spell(fill, 0)),
                x, x.value, filled(fill, shape),
                reference::rows_at(shape, 0, reference::segment_ids(offsets.values, rows), {rows}),
                reduce);
}

}  // namespace

Steps fold_steps() {
  return {draw_reduction, draw_reduction, draw_cumsum, draw_segment_reduce, draw_segment_reduce};
}

}  // namespace support
