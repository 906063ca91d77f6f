#include <algorithm>

#include "tests/reference/values.hpp"
#include "tests/support/generator/steps.hpp"

namespace support {
namespace {

Term draw_take(Draft& draft, const Term& x) {
  return gathered(draft, "take", x, pick_rows(draft, x.shape()));
}

Term draw_flat_take(Draft& draft, const Term& x) {
  const Term i = draft.index(draw_shape(draft.random, x.dtype()), x.size(), Mode::raise);
  return gathered(draft, "take", x, {i.text, take({x.size()}, i.value, 0, Mode::raise)});
}

/// Uses the term as an index, so that an output may be one.
Term draw_lookup_by(Draft& draft, const Term& i) {
  require(reference::is_integer(i.dtype()));
  Random& random = draft.random;
  const Mode mode = random.pick({Mode::wrap, Mode::clip, Mode::skip});
  Shape shape{random.between(1, 50)};
  if (random.one_in(3)) shape.push_back(random.between(1, std::min<Int>(draft.room(i.size()), 20)));
  const bool in_itself = i.rank() == 1 && i.size() > 0 && random.one_in(2);
  const Term x =
      in_itself ? i : draft.fresh(random.one_in(2) ? i.dtype() : draw_dtype(random), shape);
  return gathered(
      draft, "take", x,
      {i.text, take(x.shape(), i.value, 0, mode), ", axis=0" + mode_keyword(mode), mode});
}

Term draw_take_along_axis(Draft& draft, const Term& x) {
  return gathered(draft, "take_along_axis", x,
                  pick_along_axis(draft, x.shape(), !draft.random.one_in(3)));
}

Term draw_gather_nd(Draft& draft, const Term& x) {
  return gathered(draft, "gather_nd", x,
                  pick_tuples(draft, x.shape(), draft.random.pick({0, 0, 1, 2})));
}

Term draw_advanced_subscript(Draft& draft, const Term& x) {
  return subscripted(draft, x, pick_key(draft, x.shape(), Arrays::indices));
}

Term draw_masked_subscript(Draft& draft, const Term& x) {
  return subscripted(draft, x, pick_key(draft, x.shape(), Arrays::masks));
}

Term draw_own_positives(Draft& draft, const Term& x) {
  require(reference::is_integer(x.dtype()) ||
          reference::kind_of(x.dtype()) == reference::Kind::real);
  const Array mask = binary(reference::Binary::greater, x.value, Array(x.dtype(), {}));
  draft.ledger.reads_data = true;
  return draft.selected(fmt::format("{0}[{0} > 0]", x.text), x,
                        reference::subscript(x.shape(), {mask}));
}

/// The call of `compact` with both of its results.
std::pair<Term, Array> draw_compact(Draft& draft, const Term& x) {
  require(x.rank() > 0);
  const Shape masked(x.shape().begin(), x.shape().begin() + draft.random.between(1, x.rank()));
  const Term mask = draft.mask(masked);
  const Int count = nonzero(mask.value)[0].size();
  const Int size = draft.random.one_in(3) ? count : draft.random.between(0, mask.size() + 3);
  const Term fill = draft.scalar(x.dtype(), draft.brief.flavour);
  return {draft.selected(fmt::format("compact({}, {}, {}, fill={})", x.text, mask.text,
                                     draft.setting(size), fill.text),
                         x, compact(x.shape(), mask.value, size), fill),
          reference::scalar(DType::i64, {1.0L * count})};
}

Term draw_compact_rows(Draft& draft, const Term& x) {
  Term rows = draw_compact(draft, x).first;
  rows.text += "[0]";
  return rows;
}

Term draw_where(Draft& draft, const Term& x) {
  Random& random = draft.random;
  const Term mask = draft.mask(draft.shrunk(x.shape()));
  Term a = x;
  Term b = random.one_in(3) ? draft.scalar(x.dtype(), draft.brief.flavour)
                            : draft.like(x, draft.shrunk(x.shape()), draft.brief.flavour);
  if (random.one_in(2)) std::swap(a, b);
  Term term{fmt::format("where({}, {}, {})", mask.text, a.text, b.text),
            where(mask.value, a.value, b.value)};
  if (draft.brief.differentiable) {
    term.backward = [=](const Array& g, std::vector<Array>& totals) {
      const Array zero(g.dtype, {});
      a.pass_back(gather_gradient(where(mask.value, g, zero), a.shape(),
                                  reference::broadcast_to(a.shape(), g.shape)),
                  totals);
      b.pass_back(gather_gradient(where(mask.value, zero, g), b.shape(),
                                  reference::broadcast_to(b.shape(), g.shape)),
                  totals);
    };
  }
  return term;
}

}  // namespace

Term gathered(Draft& draft, std::string_view operation, const Term& x, const Pick& pick) {
  Term fill;
  if (pick.mode == Mode::skip && draft.random.one_in(2)) {
    fill = draft.scalar(x.dtype(), draft.brief.flavour);
  }
  return draft.selected(fmt::format("{}({}, {}{}{}{})", operation, x.text, pick.arguments,
                                    pick.keywords, fill.text.empty() ? "" : ", fill=", fill.text),
                        x, pick.selection, fill);
}

Term subscripted(Draft& draft, const Term& x, Pick key) {
  if (key.keywords.empty()) {
    return draft.selected(fmt::format("{}[{}]", x.text, key.arguments), x, key.selection);
  }
  key.arguments = "s_[" + key.arguments + "]";
  return gathered(draft, "getitem", x, key);
}

Ending finish_with_compact(Draft& draft, const Term& x) {
  const auto [rows, count] = draw_compact(draft, x);
  return {rows.text, {rows.value, count}};
}

Steps gather_steps() {
  return {draw_take,
          draw_take,
          draw_flat_take,
          draw_lookup_by,
          draw_take_along_axis,
          draw_gather_nd,
          draw_advanced_subscript,
          draw_advanced_subscript};
}

Steps mask_steps() {
  return {draw_masked_subscript, draw_masked_subscript, draw_own_positives, draw_compact_rows,
          draw_where};
}

}  // namespace support
