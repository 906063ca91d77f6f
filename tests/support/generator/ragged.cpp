// Moves of ragged batches, and what is in order.

#include "tests/reference/ragged.hpp"

#include <algorithm>
#include <cmath>
#include <fmt/core.h>

#include "tests/reference/values.hpp"
#include "tests/support/generator/steps.hpp"

namespace support {
namespace {

using reference::Kind;
using reference::kind_of;
using reference::nowhere;

/// An operand of any integer dtype that holds them.
std::string spell_integers(Draft& draft, const Shape& values) {
  DType dtype = draw_integer_dtype(draft.random);
  const auto fits = [&](Int value) {
    return value >= reference::lowest(dtype) && value <= reference::highest(dtype);
  };
  if (!std::ranges::all_of(values, fits)) dtype = DType::i64;
  return draft.operand(astype(reference::integers(values), dtype)).text;
}

Int draw_count(Random& random, Int usual) {
  return random.pick({Int{0}, Int{1}, Int{2}, random.between(0, usual), usual});
}

/// The `size` argument, and the rows that then come out.
std::pair<std::string, Int> draw_size(Draft& draft, Int natural, bool may_cut) {
  if (draft.random.one_in(2)) {
    draft.ledger.reads_data = true;
    return {"None", natural};
  }
  const Int size = std::max<Int>(natural + draft.random.between(may_cut ? -3 : 0, 3), 0);
  return {draft.setting(size), size};
}

Term rows_of(Draft& draft, const std::string& call, const Term& x, const Selection& selection,
             std::string_view suffix = "") {
  require(reference::count_of(selection.shape) <= draft.brief.most_elements);
  const Term fill = draft.scalar(x.dtype(), draft.brief.flavour);
  return draft.selected(fmt::format("{}, {}){}", call, fill.text, suffix), x, selection, fill);
}

Term draw_segment_pad(Draft& draft, const Term& x) {
  require(x.rank() > 0 && x.rank() < 6);
  const auto [offsets, text] = draw_offsets(draft, x.shape()[0]);
  const Int length = draw_count(draft.random, 9);
  require(std::ssize(offsets) * length * x.size() <=
          draft.brief.most_elements * (x.shape()[0] + 1));
  return rows_of(draft, fmt::format("segment_pad({}, {}, {}", x.text, text, draft.setting(length)),
                 x,
                 reference::rows_at(x.shape(), 0, reference::padded_rows(offsets, length),
                                    {std::ssize(offsets) - 1, length}));
}

Term draw_segment_unpad(Draft& draft, const Term& x) {
  require(x.rank() > 1);
  const Int length = x.shape()[1];
  Shape offsets{draft.random.below(3)};
  while (std::ssize(offsets) <= x.shape()[0])
    offsets.push_back(offsets.back() + draw_count(draft.random, length + 1));
  const std::string text = spell_integers(draft, offsets);
  const auto [size, rows] = draw_size(draft, offsets.back(), /*may_cut=*/false);
  Shape flat(x.shape().begin() + 1, x.shape().end());
  flat[0] *= x.shape()[0];
  return rows_of(
      draft, fmt::format("segment_unpad({}, {}, {}", x.text, text, size), x,
      reference::rows_at(flat, 0, reference::unpadded_rows(offsets, length, rows), {rows}));
}

Term draw_segment_take(Draft& draft, const Term& x) {
  require(x.rank() > 0);
  const auto [offsets, text] = draw_offsets(draft, x.shape()[0]);
  const Int segments = std::ssize(offsets) - 1;
  Shape chosen;
  Shape rows;
  for (Int count = segments == 0 ? 0 : draw_count(draft.random, segments); count > 0; --count) {
    const Int segment = draft.random.below(segments);
    chosen.push_back(draft.random.one_in(8) ? segment - segments : segment);
    for (Int row = offsets[segment]; row < offsets[segment + 1]; ++row) rows.push_back(row);
    require(std::ssize(rows) <= 3 * x.shape()[0] + 9);
  }
  const std::string index = spell_integers(draft, chosen);
  const auto [size, count] = draw_size(draft, std::ssize(rows), /*may_cut=*/true);
  rows.resize(std::size_t(count), nowhere);
  return rows_of(draft, fmt::format("segment_take({}, {}, {}, {}", x.text, text, index, size), x,
                 reference::rows_at(x.shape(), 0, rows, {count}), "[0]");
}

Term draw_repeat_by_counts(Draft& draft, const Term& x) {
  require(x.rank() > 0);
  const Int axis = draft.random.below(x.rank());
  Shape counts;
  Shape rows;
  for (Int row = 0; row < x.shape()[axis]; ++row) {
    counts.push_back(draw_count(draft.random, 3));
    rows.insert(rows.end(), std::size_t(counts.back()), row);
  }
  const std::string text = spell_integers(draft, counts);
  const auto [size, count] = draw_size(draft, std::ssize(rows), /*may_cut=*/true);
  require(counts.size() != 1 || size != "None");
  rows.resize(std::size_t(count), nowhere);
  return rows_of(
      draft, fmt::format("repeat({}, {}, {}, {}", x.text, text, draft.axis(axis, x.rank()), size),
      x, reference::rows_at(x.shape(), axis, rows, {count}));
}

/// `x` at positions that an expression gives.
Term looked_up(Draft& draft, const Term& x, const std::string& positions, const Shape& values) {
  return draft.selected(fmt::format("take({}, {}, 0, mode='skip')", x.text, positions), x,
                        reference::rows_at(x.shape(), 0, values, {std::ssize(values)}));
}

Term draw_segment_ids(Draft& draft, const Term& x) {
  require(x.rank() > 0 && kind_of(x.dtype()) != Kind::opaque);
  const Int rows = x.shape()[0];
  const auto [offsets, text] = draw_offsets(draft, rows);
  Shape ids = reference::segment_ids(offsets, rows);
  std::ranges::replace_if(ids, [&](Int id) { return id >= rows; }, nowhere);
  return looked_up(draft, x, fmt::format("segment_ids({}, {})", text, draft.setting(rows)), ids);
}

Term draw_group_by(Draft& draft, const Term& x) {
  require(x.rank() > 0 && kind_of(x.dtype()) != Kind::opaque);
  const Int rows = x.shape()[0];
  const Int count = 1 + draw_count(draft.random, draft.random.pick({rows / 8, 2 * rows}));
  const bool skips = draft.random.one_in(3);
  Shape keys;
  while (std::ssize(keys) < rows)
    keys.push_back(draft.random.between(skips ? -1 : 0, count - (skips ? 0 : 1)));
  const std::string call = fmt::format("group_by({}, {}{})", spell_integers(draft, keys),
                                       draft.setting(count), skips ? ", 'skip'" : "");
  std::ranges::replace(keys, -1, count);
  if (draft.random.one_in(2)) return looked_up(draft, x, call + "[0]", reference::order_of(keys));

  require((count + 1) * x.size() <= draft.brief.most_elements * (rows + 1));
  Shape offsets(std::size_t(count) + 2);
  for (const Int key : keys) ++offsets[key + 1];
  for (Int key = 0; key < count; ++key) offsets[key + 1] += offsets[key];
  offsets.pop_back();
  std::ranges::replace(offsets, rows, nowhere);
  return looked_up(draft, x, call + "[1]", offsets);
}

Term draw_searchsorted(Draft& draft, const Term& x) {
  require(!draft.brief.differentiable && x.size() < 20'000);
  require(kind_of(x.dtype()) != Kind::opaque && kind_of(x.dtype()) != Kind::complex);
  const Array drawn =
      draw_array(draft.random, x.dtype(), {draw_count(draft.random, 70)}, draft.brief.flavour);
  Shape ranks;
  const Array places = searchsorted(drawn, drawn, false);
  for (Int k = 0; k < drawn.size(); ++k) ranks.push_back(Int(places.integer_at(k)));
  const Array sorted = gather(drawn, {drawn.shape, reference::order_of(ranks)});
  const bool is_right = draft.random.one_in(2);
  return {fmt::format("searchsorted({}, {}{})", draft.operand(sorted).text, x.text,
                      is_right ? ", 'right'" : ""),
          searchsorted(sorted, x.value, is_right)};
}

}  // namespace

Offsets draw_offsets(Draft& draft, Int rows) {
  Random& random = draft.random;
  const Int segments = draw_count(random, random.pick({Int{5}, rows / 8 + 1, rows + 3}));
  // Cuts that crowd at the front leave one very long segment.
  const Int reach = random.one_in(3) ? rows / 4 : rows;
  Shape offsets;
  while (std::ssize(offsets) <= segments) offsets.push_back(random.between(0, reach));
  std::ranges::sort(offsets);
  if (!random.one_in(3)) offsets.front() = 0;
  if (!random.one_in(3)) offsets.back() = rows;
  return {offsets, spell_integers(draft, offsets)};
}

Steps ragged_steps() {
  return {draw_segment_pad, draw_segment_unpad, draw_segment_take, draw_repeat_by_counts,
          draw_segment_ids, draw_group_by,      draw_searchsorted};
}

}  // namespace support
