#include <algorithm>
#include <cmath>

#include "tests/reference/values.hpp"
#include "tests/support/generator/steps.hpp"

namespace support {
namespace {

using reference::Kind;
using reference::kind_of;
using reference::Reduce;
using reference::Scatter;

struct Reduction {
  Reduce reduce;
  bool include_self;

  std::string keywords() const {
    constexpr std::array names{"assign", "add", "mul", "mean", "amin", "amax"};
    return fmt::format(", reduce='{}'{}", names.at(std::size_t(reduce)),
                       include_self ? "" : ", include_self=False");
  }
};

Reduction draw_reduction(Draft& draft, DType dtype) {
  using enum Reduce;
  const Reduce reduce = draft.brief.any_grouping
                            ? draft.random.pick({add, add, mul, mean})
                            : draft.random.pick({assign, assign, add, add, mul, mean, amin, amax});
  require(kind_of(dtype) != Kind::opaque || reduce == assign);
  require(kind_of(dtype) != Kind::complex || (reduce != amin && reduce != amax));
  require(kind_of(dtype) != Kind::boolean || reduce != mean);
  return {reduce, !draft.random.one_in(3)};
}

/// Values that give a reduction something to get wrong, and one right answer in any order.
Flavour flavour_for(const Draft& draft, Reduce reduce, DType dtype) {
  if (draft.brief.any_grouping || reduce == Reduce::assign) return draft.brief.flavour;
  if (reduce == Reduce::mul) return Flavour::factors;
  if (!reference::is_inexact(dtype)) return draft.brief.flavour;
  const bool orders = reduce == Reduce::amin || reduce == Reduce::amax;
  return orders && !draft.brief.differentiable ? Flavour::ties : Flavour::whole;
}

/// A scatter's values, and which of them each update takes.
struct Updates {
  Term values;
  Selection order;
};

Updates draw_updates(Draft& draft, const Term& x, const Shape& shape, Flavour flavour,
                     bool broadcast) {
  require(reference::count_of(shape) <= draft.brief.most_elements);
  if (draft.random.one_in(6)) {
    return {draft.scalar(x.dtype(), flavour), reference::broadcast_to({}, shape)};
  }
  Shape given = broadcast ? draft.shrunk(shape) : shape;
  for (Int& extent : given) extent += !broadcast && draft.random.one_in(4) ? 2 : 0;
  return {draft.like(x, given, flavour),
          broadcast ? reference::broadcast_to(given, shape) : reference::corner(given, shape)};
}

/// Each update's gradient has the values' dtype before those of a broadcast are added up.
Array overflowed(Array gradient, DType dtype) {
  const Array rounded = astype(gradient, dtype);
  for (Int k = 0, size = gradient.size(); k < size; ++k) {
    if (std::isinf(rounded.at(k).real)) gradient.set(k, rounded.at(k));
  }
  return gradient;
}

Term scattered(Draft& draft, std::string_view operation, const Term& x, const Pick& pick,
               const Updates& updates, Reduction reduction) {
  const Array values = gather(updates.values.value, updates.order);
  const Scatter scatter{x.value, pick.selection, values, reduction.reduce, reduction.include_self};
  require(draft.brief.any_grouping || !scatter.depends_on_grouping());
  if (reduction.reduce != Reduce::assign) draft.loosen(Match::any_zero);
  const bool unique = !scatter.collides() && draft.random.one_in(2);
  Term term{
      fmt::format("{}({}, {}, {}{}{}{})", operation, x.text, pick.arguments, updates.values.text,
                  pick.keywords, reduction.keywords(), unique ? ", unique=True" : ""),
      scatter.result(),
      {},
      {},
      x.operand};
  if (draft.brief.differentiable) {
    term.backward = [=](const Array& g, std::vector<Array>& totals) {
      const auto [of_x, of_values] =
          Scatter{x.value, pick.selection, values, reduction.reduce, reduction.include_self}
              .gradients(g);
      x.pass_back(of_x, totals);
      updates.values.pass_back(
          gather_gradient(overflowed(of_values, x.dtype()), updates.values.shape(), updates.order),
          totals);
    };
  }
  return term;
}

Term scatter_into(Draft& draft, std::string_view operation, const Term& x, const Pick& pick,
                  bool broadcast = true) {
  const Reduction reduction = draw_reduction(draft, x.dtype());
  const Flavour flavour = flavour_for(draft, reduction.reduce, x.dtype());
  return scattered(draft, operation, x, pick,
                   draw_updates(draft, x, pick.selection.shape, flavour, broadcast), reduction);
}

Pick pick_any_key(Draft& draft, const Shape& x) {
  using enum Arrays;
  Pick key = pick_key(draft, x, draft.random.pick({none, indices, indices, masks}));
  key.arguments = "s_[" + key.arguments + "]";
  return key;
}

Term draw_update(Draft& draft, const Term& x) {
  return scatter_into(draft, "update", x, pick_any_key(draft, x.shape()));
}

Term draw_index_reduce(Draft& draft, const Term& x) {
  return scatter_into(draft, "index_reduce", x, pick_rows(draft, x.shape()));
}

Term draw_put_along_axis(Draft& draft, const Term& x) {
  const bool broadcast = !draft.random.one_in(3);
  return scatter_into(draft, "put_along_axis", x, pick_along_axis(draft, x.shape(), broadcast),
                      broadcast);
}

Term draw_scatter_nd(Draft& draft, const Term& x) {
  return scatter_into(draft, "scatter_nd", x, pick_tuples(draft, x.shape(), 0));
}

/// Uses the term as the values, into a destination that may be far smaller or larger.
Term draw_scatter_of(Draft& draft, const Term& values) {
  Random& random = draft.random;
  const Reduction reduction = draw_reduction(draft, values.dtype());
  const Int axis = draft.some_axes(values.rank())[0];
  Shape shape = values.shape();
  shape[axis] = random.between(1, random.one_in(2) ? 9 : 2 * shape[axis] + 1);
  const Term x = draft.fresh(values.dtype(), shape);
  const Mode mode = random.one_in(4) ? Mode::skip : Mode::raise;
  const bool by_rows = !random.one_in(3);
  const Term i =
      draft.index(by_rows ? Shape{values.shape()[axis]} : values.shape(), shape[axis], mode);
  const Pick pick{
      i.text,
      by_rows ? take(shape, i.value, axis, mode) : along_axis(shape, i.value, axis, true, mode),
      fmt::format(", axis={}{}", axis, mode_keyword(mode))};
  return scattered(draft, by_rows ? "index_reduce" : "put_along_axis", x, pick,
                   {values, reference::reshape(values.shape(), values.shape())}, reduction);
}

/// Uses the destination as its own index and values, all of which must be read first.
Term draw_scatter_by_itself(Draft& draft, const Term& x) {
  require(reference::is_integer(x.dtype()) && x.size() > 0);
  const Int axis = draft.some_axes(x.rank())[0];
  const Pick pick{x.text, along_axis(x.shape(), x.value, axis, true, Mode::wrap),
                  fmt::format(", axis={}, mode='wrap'", axis)};
  return scatter_into(draft, "put_along_axis", x, pick);
}

Term draw_getitem_grad(Draft& draft, const Term& x) {
  require(reference::is_inexact(x.dtype()));
  const Pick key = pick_any_key(draft, x.shape());
  const Term g = draft.selected(
      fmt::format("getitem({}, {}{})", x.text, key.arguments, key.keywords), x, key.selection);
  require(draft.brief.any_grouping ||
          !Scatter{Array(x.dtype(), x.shape()), key.selection, g.value, Reduce::add}
               .depends_on_grouping());
  draft.loosen(Match::any_zero);
  Term term = spread(draft,
                     fmt::format("getitem_grad({}, {}, {}{})", g.text, draft.settings(x.shape()),
                                 key.arguments, key.keywords),
                     g, x.shape(), key.selection);
  term.value = gather_gradient(g.value, x.shape(), key.selection);
  return term;
}

}  // namespace

Term spread(Draft& draft, std::string text, const Term& g, const Shape& shape,
            const Selection& selection) {
  require(selection.shape == g.shape());
  Term term{std::move(text), Scatter{Array(g.dtype(), shape), selection, g.value}.result()};
  if (draft.brief.differentiable) {
    term.backward = [=](const Array& outer, std::vector<Array>& totals) {
      g.pass_back(gather(outer, selection), totals);
    };
  }
  return term;
}

Ending finish_with_put_along_axis_grad(Draft& draft, const Term& x) {
  const bool broadcast = !draft.random.one_in(3);
  const Pick pick = pick_along_axis(draft, x.shape(), broadcast);
  const Reduction reduction = draw_reduction(draft, x.dtype());
  const Updates updates = draw_updates(draft, x, pick.selection.shape,
                                       flavour_for(draft, reduction.reduce, x.dtype()), broadcast);
  const Term g = draft.operand(draw_array(draft.random, x.dtype(), x.shape(), Flavour::positive));
  const Array values = gather(updates.values.value, updates.order);
  const Scatter scatter{x.value, pick.selection, values, reduction.reduce, reduction.include_self};
  require(!scatter.depends_on_grouping());
  const auto [of_x, of_values] = scatter.gradients(g.value);
  draft.loosen(Match::close);
  return {fmt::format("put_along_axis_grad({}, {}, {}, {}{}{})", g.text, x.text, pick.arguments,
                      updates.values.text, pick.keywords, reduction.keywords()),
          {astype(of_x, x.dtype()), astype(gather_gradient(overflowed(of_values, x.dtype()),
                                                           updates.values.shape(), updates.order),
                                           x.dtype())}};
}

Steps scatter_steps() {
  return {draw_update,       draw_update,         draw_index_reduce,
          draw_index_reduce, draw_put_along_axis, draw_scatter_nd,
          draw_scatter_of,   draw_scatter_of,     draw_scatter_by_itself,
          draw_getitem_grad};
}

}  // namespace support
