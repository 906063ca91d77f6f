#include <algorithm>

#include "tests/reference/values.hpp"
#include "tests/support/generator/steps.hpp"

namespace support {
namespace {

using reference::count_of;
using reference::narrow;
using reference::PadMode;

/// Usually a few, but now and then more than a kernel would spell out one by one.
Int draw_piece_count(Draft& draft, const Term& x) {
  if (draft.random.one_in(16) && draft.room(x.size()) > 20) return draft.random.between(20, 90);
  return draft.random.between(1, 4);
}

Term draw_piece(Draft& draft, const Term& x, const Shape& shape) {
  if (!draft.random.one_in(6)) return draft.like(x, shape, draft.brief.flavour);
  const Term value = draft.scalar(x.dtype(), draft.brief.flavour);
  return draft.selected(
      fmt::format("full({}, {}, '{}')", draft.settings(shape), value.text, name_of(x.dtype())),
      value, reference::broadcast_to({}, shape));
}

Term joined(Draft& draft, std::string text, const std::vector<Term>& pieces, Int axis,
            bool stacks) {
  std::vector<Array> values;
  for (const Term& piece : pieces) {
    Shape& shape = values.emplace_back(piece.value).shape;
    if (stacks) shape.insert(shape.begin() + axis, 1);
  }
  Term term{std::move(text), concat(values, axis)};
  require(term.size() <= draft.brief.most_elements);
  if (draft.brief.differentiable) {
    term.backward = [=](const Array& g, std::vector<Array>& totals) {
      Int start = 0;
      for (const Term& piece : pieces) {
        const Int length = stacks ? 1 : piece.shape()[axis];
        Array share = gather(g, narrow(g.shape, axis, start, length));
        share.shape = piece.shape();
        piece.pass_back(share, totals);
        start += length;
      }
    };
  }
  return term;
}

Term draw_concat(Draft& draft, const Term& x) {
  Random& random = draft.random;
  const Int axis = draft.some_axes(x.rank())[0];
  std::vector<Term> pieces;
  for (Int left = draw_piece_count(draft, x); left > 0; --left) {
    Shape shape = x.shape();
    if (!random.one_in(3)) shape[axis] = random.between(0, random.one_in(2) ? 4 : shape[axis]);
    pieces.push_back(draw_piece(draft, x, shape));
  }
  pieces.insert(pieces.begin() + random.between(0, std::ssize(pieces)), x);
  return joined(draft,
                fmt::format("concat({}, axis={})", list_of(pieces), draft.axis(axis, x.rank())),
                pieces, axis, false);
}

Term draw_stack(Draft& draft, const Term& x) {
  const Int axis = draft.random.one_in(3) ? x.rank() : draft.random.between(0, x.rank());
  std::vector<Term> pieces{x};
  for (Int left = std::min(draw_piece_count(draft, x), draft.room(x.size()) - 1); left > 0;
       --left) {
    pieces.push_back(draw_piece(draft, x, x.shape()));
  }
  return joined(draft,
                fmt::format("stack({}, axis={})", list_of(pieces), draft.axis(axis, x.rank() + 1)),
                pieces, axis, true);
}

Term draw_pad(Draft& draft, const Term& x) {
  Random& random = draft.random;
  const auto mode = random.one_in(3) ? PadMode::constant : PadMode(random.below(5));
  std::vector<std::array<Int, 2>> widths(x.rank(), {0, 0});
  Shape shape = x.shape();
  for (const Int axis : draft.some_axes(x.rank())) {
    const Int extent = x.shape()[axis];
    require(extent > 0 || mode == PadMode::constant);
    for (Int& width : widths[axis]) {
      width = random.between(0, random.one_in(5) ? std::min<Int>(3 * extent, 70) : 3);
      if (random.one_in(8)) width = -random.between(0, std::max<Int>(extent - 1, 0) / 2);
      shape[axis] += width;
    }
  }
  require(count_of(shape) <= draft.brief.most_elements);
  std::vector<std::string> pairs;
  for (const auto& [before, after] : widths) {
    pairs.push_back("[" + join({draft.setting(before), draft.setting(after)}) + "]");
  }
  constexpr std::array names{"constant", "edge", "reflect", "symmetric", "wrap"};
  std::string text =
      fmt::format("pad({}, [{}], mode='{}'", x.text, join(pairs), names.at(std::size_t(mode)));
  Term value;
  if (mode == PadMode::constant && random.one_in(2)) {
    value = draft.scalar(x.dtype(), draft.brief.flavour);
    text += ", value=" + value.text;
  }
  return draft.selected(text + ")", x, pad(x.shape(), widths, mode), value);
}

/// The pieces of a `split` or a `concat_grad`, each spelled as the whole call.
std::vector<Term> draw_pieces(Draft& draft, const Term& x, bool as_gradient) {
  Random& random = draft.random;
  const Int axis = draft.some_axes(x.rank())[0];
  const Int extent = x.shape()[axis];
  const Int count = random.between(2, 4);
  const bool even = extent % count == 0 && !as_gradient;
  const Shape lengths = even ? Shape(count, extent / count) : draw_lengths(random, extent);
  Shape spelled = lengths;
  if (!as_gradient && random.one_in(3)) spelled[random.below(std::ssize(lengths))] = -1;
  std::string text = fmt::format("{}({}, {}", as_gradient ? "concat_grad" : "split", x.text,
                                 even ? std::to_string(count) : draft.settings(spelled));
  text += ", axis=" + draft.axis(axis, x.rank());

  std::vector<Term> pieces;
  std::vector<std::string> flags;
  Int start = 0;
  for (const Int length : lengths) {
    const bool wanted = !as_gradient || pieces.empty() || !random.one_in(3);
    flags.emplace_back(wanted ? "True" : "False");
    if (wanted) pieces.push_back(draft.selected("", x, narrow(x.shape(), axis, start, length)));
    start += length;
  }
  text += as_gradient ? ", wanted=[" + join(flags) + "])" : ")";
  for (Term& piece : pieces) piece.text = text;
  return pieces;
}

Term draw_one_of_split(Draft& draft, const Term& x) {
  std::vector<Term> pieces = draw_pieces(draft, x, false);
  const Int k = draft.random.below(std::ssize(pieces));
  pieces[k].text += fmt::format("[{}]", k);
  return pieces[k];
}

Term draw_slice_grad(Draft& draft, const Term& g) {
  Random& random = draft.random;
  Shape shape = g.shape();
  std::vector<reference::Subscript> key(g.rank(), reference::Slice{});
  const Shape axes = draft.some_axes(g.rank());
  Shape starts;
  Shape ends;
  Shape steps;
  for (const Int axis : axes) {
    const Int step = random.one_in(3) ? random.pick({-1, 2, -2, 3}) : 1;
    const Int before = random.between(0, random.pick({0, 3, 40}));
    const Int span = g.shape()[axis] * std::abs(step);
    shape[axis] = before + span + random.between(0, random.pick({0, 3, 40}));
    steps.push_back(step);
    starts.push_back(step > 0 ? before : before + span - 1 - shape[axis]);
    ends.push_back(step > 0 ? before + span : before - 1 - shape[axis]);
    key[axis] = reference::Slice{starts.back(), ends.back(), step};
  }
  require(count_of(shape) <= draft.brief.most_elements);
  const std::string arguments =
      join({draft.settings(shape), "axes=" + draft.axes(axes, g.rank()),
            "starts=" + draft.settings(starts), "ends=" + draft.settings(ends),
            "steps=" + draft.settings(steps)});
  return spread(draft, fmt::format("slice_grad({}, {})", g.text, arguments), g, shape,
                subscript(shape, key));
}

/// The gradient of any slice of the term, clamped and decreased axes included.
Term draw_slice_round_trip(Draft& draft, const Term& x) {
  const Pick pick = pick_slices(draft, x.shape());
  const Term g = gathered(draft, "slice", x, pick);
  return spread(draft,
                fmt::format("slice_grad({}, {}, {})", g.text, spell(x.shape()), pick.arguments), g,
                x.shape(), pick.selection);
}

Ending ending_of(const std::vector<Term>& pieces) {
  Ending ending{pieces[0].text, {}};
  for (const Term& piece : pieces) ending.results.push_back(piece.value);
  return ending;
}

Ending finish_with_split(Draft& draft, const Term& x) {
  return ending_of(draw_pieces(draft, x, false));
}

Ending finish_with_concat_grad(Draft& draft, const Term& x) {
  return ending_of(draw_pieces(draft, x, true));
}

Ending finish_with_nonzero(Draft& draft, const Term& x) {
  require(x.rank() > 0);
  require(reference::kind_of(x.dtype()) != reference::Kind::opaque);
  Term mask = x;
  if (x.dtype() != DType::boolean) {
    mask = {x.text + " != 0", binary(reference::Binary::not_equal, x.value, Array(x.dtype(), {}))};
  }
  draft.ledger.reads_data = true;
  return {"nonzero(" + mask.text + ")", nonzero(mask.value)};
}

}  // namespace

Steps assemble_steps() {
  return {draw_concat, draw_concat,       draw_stack,      draw_pad,
          draw_pad,    draw_one_of_split, draw_slice_grad, draw_slice_round_trip};
}

std::vector<Finish> list_finishes() {
  return {finish_with_split, finish_with_split, finish_with_concat_grad, finish_with_compact,
          finish_with_nonzero};
}

}  // namespace support
