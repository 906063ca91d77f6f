#include "tests/support/generator/long_program.hpp"

#include <algorithm>
#include <ixjit/operations.hpp>
#include <map>

#include "tests/reference/scatter.hpp"
#include "tests/reference/values.hpp"

namespace support {
namespace long_program {

using ixjit::Expr;
using reference::Array;
using reference::Binary;
using reference::DType;
using reference::Int;
using reference::Mode;

/// What a round may read. `x` is the last value, and `y` another or the same.
template <class Tensor>
struct Scope {
  const Tensor& x;
  const Tensor& y;
  const Tensor& rows;  ///< an index as long as a side
  const Tensor& few;   ///< a shorter one
  const Tensor& mask;
  Int side;
  Int k;  ///< below `side - 1`, and drawn for each round
};

using Traced = const Scope<Expr>&;
using Known = const Scope<Array>&;

struct Kind {
  Int operations;
  Expr (*traced)(Traced);
  Array (*known)(Known);
};

Array number(Int value) { return reference::scalar(DType::i32, {static_cast<long double>(value)}); }
Array plus(const Array& a, const Array& b) { return binary(Binary::add, a, b); }
Array times(const Array& a, Int b) { return binary(Binary::multiply, a, number(b)); }
Array turned(const Array& x) { return gather(x, reference::transpose(x.shape, {1, 0})); }

reference::Selection picked(const Array& x, const std::vector<reference::Subscript>& key) {
  return reference::subscript(x.shape, key);
}
Array part(const Array& x, const std::vector<reference::Subscript>& key) {
  return gather(x, picked(x, key));
}
Array updated(const Array& x, const std::vector<reference::Subscript>& key, const Array& values,
              reference::Reduce reduce = reference::Reduce::assign) {
  return reference::Scatter{x, picked(x, key), values, reduce}.result();
}

Expr between(const Expr& x, Int begin, Int end) { return getitem(x, ixjit::Slice{begin, end}); }
ixjit::Key column(Int k) { return {ixjit::Slice{}, k}; }

const std::map<std::string, Kind>& kinds() {
  using Range = reference::Slice;
  constexpr auto add = reference::Reduce::add;
  static const std::map<std::string, Kind> table{
      {"arithmetic",
       {2, [](Traced in) { return in.x * 3 + in.y; },
        [](Known in) { return plus(times(in.x, 3), in.y); }}},
      {"select",
       {4, [](Traced in) { return where(in.mask, flip(in.x, 0), in.y * 5) + in.x; },
        [](Known in) {
          return plus(where(in.mask, part(in.x, {Range{.step = -1}}), times(in.y, 5)), in.x);
        }}},
      {"transpose",
       {3, [](Traced in) { return transpose(in.x) * 2 + in.y; },
        [](Known in) { return plus(times(turned(in.x), 2), in.y); }}},
      {"roll",
       {3, [](Traced in) { return roll(in.x, 1, 1) * 2 + in.y; },
        [](Known in) {
          return plus(times(gather(in.x, reference::roll(in.x.shape, {1}, {1})), 2), in.y);
        }}},
      {"tile",
       {4, [](Traced in) { return tile(between(in.y, 0, in.side / 2), {2, 1}) * 2 + in.x; },
        [](Known in) {
          const Array half = part(in.y, {Range{0, in.side / 2}});
          return plus(times(gather(half, reference::tile(half.shape, {2, 1})), 2), in.x);
        }}},
      {"concat",
       {4,
        [](Traced in) {
          return ixjit::concat({between(in.x, 1, in.side), between(in.y, 0, 1) * 3}, 0);
        },
        [](Known in) {
          return reference::concat({part(in.x, {Range{1}}), times(part(in.y, {Range{0, 1}}), 3)},
                                   0);
        }}},
      {"rows",
       {3, [](Traced in) { return take(in.y, in.rows, 0) * 2 + in.x; },
        [](Known in) { return plus(times(part(in.y, {in.rows}), 2), in.x); }}},
      {"look-up",
       {3, [](Traced in) { return take_along_axis(in.y, in.x % in.side, 1) + in.x; },
        [](Known in) {
          const Array i = binary(Binary::remainder, in.x, number(in.side));
          return plus(gather(in.y, reference::along_axis(in.y.shape, i, 1, true, Mode::raise)),
                      in.x);
        }}},
      {"messages",
       {3,
        [](Traced in) {
          return index_reduce(in.x * 3, in.rows, take(in.y, in.rows, 0), 0,
                              {.reduce = ixjit::Reduce::add});
        },
        [](Known in) { return updated(times(in.x, 3), {in.rows}, part(in.y, {in.rows}), add); }}},
      {"update rows",
       {3, [](Traced in) { return update(in.x, in.few, take(in.y, in.few, 0) + 1); },
        [](Known in) { return updated(in.x, {in.few}, plus(part(in.y, {in.few}), number(1))); }}},
      {"update a row",
       {4, [](Traced in) { return update(in.x, in.k + 1, in.y[in.k] + in.x[in.k + 1]); },
        [](Known in) {
          return updated(in.x, {in.k + 1}, plus(part(in.y, {in.k}), part(in.x, {in.k + 1})));
        }}},
      {"update a column",
       {4,
        [](Traced in) { return update(in.x, column(in.k), in.y[column(in.k + 1)] + in.x[in.k]); },
        [](Known in) {
          return updated(in.x, {Range{}, in.k},
                         plus(part(in.y, {Range{}, in.k + 1}), part(in.x, {in.k})));
        }}},
      {"shift",
       {2,
        [](Traced in) {
          return update(in.x, ixjit::Slice{1, in.side}, between(in.y, 0, in.side - 1));
        },
        [](Known in) { return updated(in.x, {Range{1}}, part(in.y, {Range{0, -1}})); }}},
      {"mask",
       {3, [](Traced in) { return compact(in.y, in.mask, in.side).first * 2 + in.x; },
        [](Known in) {
          const Array kept = gather(in.y, reference::compact(in.y.shape, in.mask, in.side));
          return plus(times(kept, 2), in.x);
        }}},
  };
  return table;
}

struct Round {
  const Kind* kind;
  std::size_t other;
  Int k;
};

template <class Tensor, class Run>
std::vector<Tensor> run_rounds(const std::vector<Tensor>& inputs, const std::vector<Round>& rounds,
                               const std::vector<std::size_t>& returned, Int side,
                               Run Kind::* run) {
  std::vector<Tensor> values{inputs[0]};
  for (const Round& round : rounds) {
    values.push_back((round.kind->*run)(
        {values.back(), values[round.other], inputs[1], inputs[2], inputs[3], side, round.k}));
  }
  std::vector<Tensor> results;
  for (const std::size_t value : returned) results.push_back(values[value]);
  return results;
}

Array integers(Random& random, DType dtype, const reference::Shape& shape, Int count) {
  Array drawn(dtype, shape);
  for (Int at = 0; at < drawn.size(); ++at) drawn.set_integer(at, random.below(count));
  return drawn;
}

}  // namespace long_program

std::vector<std::string> round_kinds() {
  std::vector<std::string> names;
  for (const auto& [name, kind] : long_program::kinds()) names.push_back(name);
  return names;
}

LongProgram draw_long_program(Random& random, const std::vector<std::string>& kinds,
                              reference::Int operations, bool looks_back, reference::Int side) {
  namespace lp = long_program;
  LongProgram program{.inputs = {lp::integers(random, lp::DType::i32, {side, side}, 1'000'000),
                                 lp::integers(random, lp::DType::i64, {side}, side),
                                 lp::integers(random, lp::DType::i32, {3}, side),
                                 lp::integers(random, lp::DType::boolean, {side, side}, 2)}};
  std::vector<lp::Round> rounds;
  for (lp::Int left = operations; left > 0; left -= rounds.back().kind->operations) {
    const std::string name = random.pick(kinds);
    const lp::Int last = std::ssize(rounds);
    const lp::Int back = looks_back ? std::min(random.pick<lp::Int>({0, 0, 1, 2, 7}), last) : 0;
    rounds.push_back(
        {&lp::kinds().at(name), static_cast<std::size_t>(last - back), random.below(side - 1)});
    if (last < 20) program.description += name + " (" + std::to_string(back) + " back); ";
  }
  std::vector<std::size_t> returned{rounds.size()};
  while (looks_back && random.one_in(3)) returned.push_back(random.below(std::ssize(rounds) + 1));

  program.expected = lp::run_rounds(program.inputs, rounds, returned, side, &lp::Kind::known);
  program.trace = [=](const std::vector<ixjit::Expr>& inputs) {
    return lp::run_rounds(inputs, rounds, returned, side, &lp::Kind::traced);
  };
  return program;
}

}  // namespace support
