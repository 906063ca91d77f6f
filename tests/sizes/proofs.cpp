#include "sizes/proofs.hpp"

#include <algorithm>
#include <array>
#include <doctest/doctest.h>
#include <random>
#include <vector>

#include "sizes/replay.hpp"
#include "sizes/tape.hpp"

namespace ixjit {
namespace {

Size extent_of(Tape& tape, std::int64_t value) {
  const Size extent = tape.input(value, "n");
  REQUIRE(extent >= 0);
  return extent;
}

TEST_CASE("what is supposed holds while it lives, whatever this call has") {
  for (const std::int64_t value : {0, 6}) {
    Tape tape;
    const Tape::Recording recording(tape);
    const Size m = extent_of(tape, value);
    const Size n = extent_of(tape, value);
    const Size t = extent_of(tape, 2);
    {
      const Supposition running(least(m * n, 24) - t);
      CHECK(surely_less(0, m));
      CHECK(surely_less(t, m * n));
      CHECK(surely_less(t / n, m));
      CHECK(n > 0);
      const Supposition nothing({}, Supposition::Earlier::dropped);
      CHECK_FALSE(surely_less(0, m));
    }
    CHECK_FALSE(surely_less(0, n));
    CHECK_FALSE(surely_less(floor_over(t, n), m));
    const Replay replay(tape, {});
    CHECK(replay.failed_guard(std::array<std::int64_t, 3>{0, 0, 0}.data()) == "");
    CHECK(replay.failed_guard(std::array<std::int64_t, 3>{9, 9, 9}.data()) == "");
  }
}

TEST_CASE("a proof under a supposition holds in every call in which that does") {
  constexpr std::int64_t reach = 5;
  int proofs = 0;
  for (std::uint32_t seed = 0; seed < 400; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    Tape tape;
    const Tape::Recording recording(tape);
    std::vector<Size> pool{1, 2, 3};
    for (int input = 0; input < 3; ++input) pool.push_back(extent_of(tape, random() % reach));
    const auto place = [&] { return random() % pool.size(); };
    for (int step = 0; step < 8; ++step) {
      const Size a = pool[place()];
      const Size b = pool[place()];
      const Size divisor = greatest(b, 1);
      const Size quotient = floor_div(a, divisor);
      pool.push_back(std::array{a + b, a - b, a * b, least(a, b), greatest(a, b), quotient,
                                a - quotient * divisor}[random() % 7]);
    }

    const std::array supposed{place(), place()};
    std::vector<std::array<std::size_t, 2>> ordered;
    {
      const Supposition positive(std::array{pool[supposed[0]], pool[supposed[1]]});
      for (std::size_t a = 0; a < pool.size(); ++a) {
        for (std::size_t b = 3; b < pool.size(); ++b) {
          if (surely_less(pool[a], pool[b])) ordered.push_back({a, b});
        }
      }
    }

    const Replay replay(tape, pool);
    std::vector<std::int64_t> words(replay.words());
    for (std::int64_t call = 0; call < reach * reach * reach; ++call) {
      const std::array inputs{call % reach, call / reach % reach, call / reach / reach};
      if (!replay.run(inputs.data(), words.data())) continue;
      if (words[supposed[0]] <= 0 || words[supposed[1]] <= 0) continue;
      REQUIRE(
          std::ranges::all_of(ordered, [&](auto pair) { return words[pair[0]] < words[pair[1]]; }));
      proofs += static_cast<int>(ordered.size());
    }
  }
  CHECK(proofs > 100000);
}

TEST_CASE("a common factor is found by formula") {
  Tape tape;
  const Tape::Recording recording(tape);
  const Size m = extent_of(tape, 3);
  const Size n = extent_of(tape, 3);
  CHECK(common_factor(-12, 18).is(6));
  CHECK(common_factor(8 * n, 12 * m * n).identity() == (4 * n).identity());
  CHECK(common_factor((m + 1) * 2, (m + 1) * n).identity() == (m + 1).identity());
  CHECK(common_factor(4 * n + 2, 16).is(2));
  CHECK(common_factor(m, n).is(1));
}

TEST_CASE("a product that overflows can be asked for with no pin") {
  Tape tape;
  const Tape::Recording recording(tape);
  const Size n = extent_of(tape, std::int64_t{1} << 32);
  CHECK_FALSE(multiply_add(1, n, n));
  CHECK(multiply_add(1, n, 2)->identity() == (n + n + 1).identity());
  CHECK_FALSE(tape.has_pins());
}

}  // namespace
}  // namespace ixjit
