#include "sizes/tape.hpp"

#include <algorithm>
#include <array>
#include <doctest/doctest.h>
#include <ixjit/error.hpp>
#include <limits>
#include <random>
#include <type_traits>

#include "base/arithmetic.hpp"
#include "sizes/replay.hpp"

namespace ixjit {
namespace {

using Integers = std::vector<std::int64_t>;

std::optional<Integers> replayed(const Replay& replay, const Integers& inputs, std::size_t count) {
  Integers words(replay.words());
  if (!replay.run(inputs.data(), words.data())) return std::nullopt;
  words.resize(count);
  return words;
}

std::int64_t mixed(std::int64_t a, std::int64_t b) { return (a ^ b) % 7; }

/// A seeded program that branches on its numbers. It runs on plain integers and on Sizes alike.
template <class Integer>
std::vector<Integer> random_program(std::uint32_t seed, std::vector<Integer> values) {
  constexpr bool is_recorded = std::is_same_v<Integer, Size>;
  constexpr std::array<std::int64_t, 8> constants{0, 1, 2, -1, 3, 8, 24, std::int64_t{1} << 61};
  std::mt19937 random(seed);
  const auto pick = [&]() -> Integer {
    if (random() % 4 == 0) return constants[random() % (seed % 8 == 0 ? 8 : 7)];
    return values[random() % values.size()];
  };
  for (int step = 0; step < 14; ++step) {
    const Integer a = pick();
    const Integer b = pick();
    const auto kind = random() % 14;
    Integer made = 0;
    if (kind <= 1) made = wrapping_add(a, b);
    if (kind == 2) made = wrapping_add(a, wrapping_multiply(b, Integer(-1)));
    if (kind == 3) made = wrapping_multiply(a, b);
    if (kind == 4) made = b > 0 ? floor_div(a, b) : a;
    if (kind == 5) made = b > 0 ? floor_mod(a, b) : a;
    if (kind == 6) made = b < -1 || b > 0 ? a / b : b;
    if (kind == 7) made = a <= b ? a : Integer(5);
    if (kind == 8) made = a == b ? wrapping_add(a, Integer(1)) : b;
    if (kind == 9) made = checked_multiply(a, b).value_or(Integer(-3));
    if constexpr (is_recorded) {
      if (kind == 10) made = least(a, b);
      if (kind == 11) made = greatest(a, b);
      if (kind == 12) made = applied(mixed, a, b);
      // A proof that is wrong then shows as a wrong value.
      if (kind == 13) made = surely_less(a, b) ? 1 : surely_at_most(b, a) ? 0 : a < b ? 1 : 0;
    } else {
      if (kind == 10) made = std::min(a, b);
      if (kind == 11) made = std::max(a, b);
      if (kind == 12) made = mixed(a, b);
      if (kind == 13) made = a < b ? 1 : 0;
    }
    values.push_back(made);
  }
  return values;
}

TEST_CASE("a replay that passes gives what the program gives on plain integers") {
  int passed_elsewhere = 0;
  for (std::uint32_t seed = 0; seed < 1500; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed + 1000);
    const auto draw = [&] {
      Integers inputs(3);
      const std::int64_t reach = seed % 3 == 0 ? 40 : 5;
      for (std::int64_t& input : inputs) input = static_cast<std::int64_t>(random()) % reach - 1;
      if (random() % 16 == 0) inputs[0] <<= 57;
      return inputs;
    };
    const Integers first = draw();
    Tape tape;
    const Tape::Recording recording(tape);
    std::vector<Size> inputs;
    for (const std::int64_t value : first) inputs.push_back(tape.input(value, "n"));
    const std::vector<Size> outputs = random_program(seed, inputs);
    Integers hints;
    for (const Size output : outputs) hints.push_back(output.hint());
    REQUIRE(hints == random_program(seed, first));

    const Replay replay(tape, outputs);
    for (int call = 0; call < 60; ++call) {
      const Integers other = draw();
      const std::optional<Integers> got = replayed(replay, other, outputs.size());
      if (got) REQUIRE(*got == random_program(seed, other));
      if (got && other != first) ++passed_elsewhere;
    }
  }
  CHECK(passed_elsewhere > 10000);
}

TEST_CASE("what follows from earlier guards needs none of its own") {
  Tape tape;
  const Tape::Recording recording(tape);
  const Size n = tape.input(100, "n");
  const Size t = tape.input(10, "t");
  const Size row = tape.input(7, "row");
  REQUIRE((t >= 0 && t + 24 <= n && row >= 1));

  CHECK(surely_less(t, n));
  CHECK(surely_at_most((t + 24) * row, n * row));
  CHECK(surely_at_most(row, n * row));
  CHECK(surely_less(n % row, row));
  CHECK(surely_at_most(least(t, row), row));
  CHECK(surely_at_most(n, round_up(n, 8)));
  CHECK_FALSE(surely_less(row, n));
  CHECK((n * row * 4 / (row * 2)).identity() == (n + n).identity());
  CHECK(((n * row + row - 1) / row).identity() == n.identity());
  CHECK((t + 24 - t).is(24));
  CHECK(exact_quotient(n * (t + 1), t + 1)->identity() == n.identity());
  CHECK_FALSE(exact_quotient(n, t));
  CHECK_FALSE(tape.has_pins());
}

TEST_CASE("numbers that are found equal become one") {
  Tape tape;
  const Tape::Recording recording(tape);
  const Size rows = tape.input(6, "rows");
  const Size columns = tape.input(5, "columns");
  const Size count = tape.input(30, "count");
  REQUIRE(count == rows * columns);
  CHECK(exact_quotient(count, rows)->identity() == columns.identity());
  const Replay replay(tape, std::array{count});
  CHECK(replayed(replay, {3, 4, 12}, 1) == Integers{12});
  CHECK(replay.failed_guard(Integers{3, 4, 13}.data()) == "rows * columns - count == 0");
}

TEST_CASE("a conversion pins, and a hint does not") {
  Tape tape;
  const Tape::Recording recording(tape);
  const Size a = tape.input(3, "a");
  const Size b = tape.input(4, "b");
  CHECK(b.hint() == 4);
  CHECK(static_cast<std::int64_t>(a) == 3);
  CHECK(tape.has_pins());
  const Replay replay(tape, std::array{a * b});
  CHECK(replayed(replay, {3, 9}, 1) == Integers{27});
  CHECK(replay.failed_guard(Integers{2, 4}.data()) == "a == 3");
}

TEST_CASE("the starts of many pieces take steps in proportion") {
  Tape tape;
  const Tape::Recording recording(tape);
  std::vector<Size> starts{0};
  for (int piece = 0; piece < 100; ++piece) starts.push_back(starts.back() + tape.input(3, "n"));
  for (Size& start : starts) start *= 4;
  CHECK(Replay(tape, starts).steps() < 300);
}

TEST_CASE("a sum of thousands of inputs is not pinned, and its parts are still known") {
  Tape tape;
  const Tape::Recording recording(tape);
  Integers other;
  std::vector<Size> lengths;
  std::vector<Size> starts{0};
  for (int piece = 0; piece < 2500; ++piece) {
    lengths.push_back(tape.input(piece % 3, "n"));
    REQUIRE((lengths.back() >= 0 && lengths.back() <= 1000));
    starts.push_back(starts.back() + lengths.back());
    REQUIRE((starts.back() - starts[piece]).identity() == lengths.back().identity());
    other.push_back(piece % 5);
  }
  CHECK(surely_at_most(starts[3], starts[2400]));
  CHECK(surely_at_most(starts[1000] + lengths[1700], starts[2500]));
  CHECK_FALSE(surely_less(starts[3], starts[2400]));
  CHECK_FALSE(tape.has_pins());
  CHECK(replayed(Replay(tape, std::array{starts.back()}), other, 1) == Integers{5000});
}

TEST_CASE("an adopted tape's numbers follow the inputs that it is given") {
  const auto forward = std::make_shared<Tape>();
  const auto backward = std::make_shared<Tape>();
  Size padded;
  {
    const Tape::Recording recording(*forward);
    padded = round_up(forward->input(10, "n"), 8);
  }
  {
    const Tape::Recording recording(*backward);
    CHECK_THROWS_AS(padded.hint(), Error);
    backward->adopt(forward, std::array{backward->input(20, "m") + 1});
    CHECK(replayed(Replay(*backward, std::array{padded}), {40}, 1) == Integers{48});
  }
  Tape last;
  const Tape::Recording recording(last);
  last.adopt(backward, std::array{Size(64)});
  CHECK(padded.is(72));
}

}  // namespace
}  // namespace ixjit
