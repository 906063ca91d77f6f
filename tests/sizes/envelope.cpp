#include "sizes/envelope.hpp"

#include <algorithm>
#include <array>
#include <doctest/doctest.h>
#include <vector>

#include "sizes/replay.hpp"
#include "sizes/tape.hpp"

namespace ixjit {

TEST_CASE("an envelope is never below what it covers, whatever the signs") {
  Tape tape;
  const Tape::Recording recording(tape);
  const Size n = tape.input(3, "n");
  const Size s = tape.input(-2, "s");
  REQUIRE(n >= 0);
  Envelope envelope;
  for (const Size size : {4 * n + 1, 7 - n, n * s, 2 * n - 3 * s}) envelope.cover(size);
  const std::array bound = {envelope.bound().value()};
  const Replay replay(tape, bound);

  std::vector<std::int64_t> words(replay.words());
  for (const std::int64_t a : {0, 1, 50}) {
    for (const std::int64_t b : {-40, -1, 0, 9}) {
      REQUIRE(replay.run(std::array{a, b}.data(), words.data()));
      CHECK(words[0] >= std::max({4 * a + 1, 7 - a, a * b, 2 * a - 3 * b}));
      if (b == 0) CHECK(words[0] == 4 * a + 7);
    }
  }
}

}  // namespace ixjit
