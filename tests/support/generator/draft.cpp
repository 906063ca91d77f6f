#include "tests/support/generator/draft.hpp"

#include <algorithm>

#include "tests/reference/values.hpp"

namespace support {

using reference::Binary;
using reference::count_of;

void Draft::loosen(Match match) { ledger.match = std::max(ledger.match, match); }

Int Draft::room(Int elements) const {
  return std::max<Int>(brief.most_elements / std::max<Int>(elements, 1), 1);
}

Term Draft::operand(Array value) {
  const std::size_t number = ledger.operands.size();
  const char letter = value.dtype == DType::boolean        ? 'm'
                      : reference::is_integer(value.dtype) ? 'i'
                                                           : 'x';
  Term term{fmt::format("{}{}", letter, number), value, {}, number};
  ledger.operands.push_back({term.text, std::move(value)});
  if (brief.differentiable) {
    term.backward = [number](const Array& g, std::vector<Array>& totals) {
      totals[number] = binary(Binary::add, totals[number], g);
    };
  }
  return term;
}

Term Draft::fresh(DType dtype, const Shape& shape) {
  require(count_of(shape) <= brief.most_elements);
  Term term = operand(draw_array(random, dtype, shape, brief.flavour));
  ledger.operands.back().extents_may_be_unknown = true;
  return term;
}

Term Draft::like(const Term& near, const Shape& shape, Flavour flavour) {
  require(count_of(shape) <= brief.most_elements);
  const auto source = [&](const Shape& extents) {
    return operand(draw_array(random, near.dtype(), extents, flavour));
  };
  if (shape.empty() || !random.one_in(3)) return source(shape);

  const auto differs = std::ranges::mismatch(shape, near.shape());
  const bool same_rank = near.rank() == std::ssize(shape);
  const Int along = same_rank && shape != near.shape() ? differs.in1 - shape.begin()
                                                       : random.below(std::ssize(shape));
  Shape rows = shape;
  rows[along] = same_rank ? near.shape()[along] : random.between(1, 9);
  require(count_of(rows) <= brief.most_elements);
  const Term x = rows == near.shape() && near.text.size() < 300 ? near : source(rows);
  if (rows[along] >= shape[along] && random.one_in(2)) {
    const Int start = random.between(0, rows[along] - shape[along]);
    return selected(fmt::format("slice({}, axes=[{}], starts=[{}], ends=[{}])", x.text, along,
                                start, start + shape[along]),
                    x, reference::narrow(rows, along, start, shape[along]));
  }
  const Term i = index({shape[along]}, rows[along], Mode::raise);
  return selected(fmt::format("take({}, {}, axis={})", x.text, i.text, along), x,
                  take(rows, i.value, along, Mode::raise));
}

Term Draft::scalar(DType dtype, Flavour flavour) {
  Array value = draw_array(random, dtype, {}, flavour);
  if (reference::kind_of(dtype) == reference::Kind::opaque || random.one_in(4)) {
    return operand(value);
  }
  value.set(0, {value.at(0).real});
  const std::string text = spell(value, 0);
  if (text == "nan") loosen(Match::any_nan);
  return {text, value};
}

Term Draft::index(const Shape& shape, Int extent, Mode mode) {
  require(count_of(shape) <= brief.most_elements);
  require(extent > 0 || count_of(shape) == 0 || mode == Mode::skip);
  if (extent > 0 && random.one_in(8)) {
    const Term raw = operand(draw_array(random, DType::i64, shape, Flavour::wild));
    const Int divisor = random.pick({1, 3, 16});
    const auto number = [](Int n) { return reference::scalar(DType::i64, {1.0L * n}); };
    return {fmt::format("({} // {} % {})", raw.text, divisor, extent),
            binary(Binary::remainder, binary(Binary::floor_divide, raw.value, number(divisor)),
                   number(extent))};
  }
  if (shape.size() == 1 && shape[0] <= extent && random.one_in(12)) {
    return {fmt::format("arange({})", shape[0]), reference::arange(shape[0], DType::i64)};
  }
  Term i = operand(draw_indices(random, shape, extent, mode));
  ledger.operands.back().extents_may_be_unknown = true;
  if (mode == Mode::raise) ledger.lookups.push_back({*i.operand, {extent}});
  return i;
}

Term Draft::mask(const Shape& shape) {
  if (!random.one_in(4)) return operand(draw_mask(random, shape));
  const DType dtype = random.pick({DType::f32, DType::i8, DType::i64, DType::f16});
  const Term scores = operand(draw_array(random, dtype, shape, Flavour::ties));
  return {fmt::format("({} > 0)", scores.text),
          binary(Binary::greater, scores.value, Array(dtype, {}))};
}

Term Draft::integers(const Shape& shape, const Shape& values) {
  DType dtype = draw_integer_dtype(random);
  for (const Int value : values) {
    if (value < reference::lowest(dtype) || value > reference::highest(dtype)) dtype = DType::i64;
  }
  Array array(dtype, shape);
  for (Int k = 0; k < array.size(); ++k) array.set_integer(k, values[k]);
  ledger.reads_data = true;
  return operand(array);
}

std::string Draft::setting(Int value) {
  if (!brief.settings_in_tensors || random.one_in(2)) return std::to_string(value);
  return integers({}, {value}).text;
}

std::string Draft::settings(const Shape& values) {
  if (!brief.settings_in_tensors) return spell(values);
  if (random.one_in(2)) return integers({std::ssize(values)}, values).text;
  std::vector<std::string> items;
  for (const Int value : values) {
    items.push_back(random.one_in(4) ? integers({1}, {value}).text : setting(value));
  }
  return "[" + join(items) + "]";
}

Shape Draft::either_end(Shape axes, Int rank) {
  for (Int& which : axes) which -= random.one_in(3) ? rank : 0;
  return axes;
}

Shape Draft::some_axes(Int rank) {
  require(rank > 0);
  Shape which = random.permutation(rank);
  which.resize(random.one_in(2) ? 1 : random.between(1, rank));
  return which;
}

Shape Draft::shrunk(Shape shape, bool keep_rank) {
  if (random.one_in(2)) return shape;
  for (Int& extent : shape) extent = random.one_in(3) ? 1 : extent;
  while (!keep_rank && !shape.empty() && random.one_in(3)) shape.erase(shape.begin());
  return shape;
}

Term Draft::selected(std::string text, const Term& x, const Selection& selection,
                     const Term& fill) const {
  require(count_of(selection.shape) <= brief.most_elements && selection.shape.size() <= 10);
  Term term{std::move(text), gather(x.value, selection, fill.value)};
  if (brief.differentiable) {
    term.backward = [=](const Array& g, std::vector<Array>& totals) {
      x.pass_back(gather_gradient(g, x.shape(), selection), totals);
      Selection filled = selection;
      for (Int& position : filled.positions) {
        position = position == reference::nowhere ? 0 : reference::nowhere;
      }
      fill.pass_back(gather_gradient(g, {}, filled), totals);
    };
  }
  return term;
}

std::string join(const std::vector<std::string>& items) {
  std::string joined;
  for (const std::string& item : items) joined += (joined.empty() ? "" : ", ") + item;
  return joined;
}

std::string list_of(const std::vector<Term>& terms) {
  std::vector<std::string> items;
  for (const Term& term : terms) items.push_back(term.text);
  return "[" + join(items) + "]";
}

}  // namespace support
