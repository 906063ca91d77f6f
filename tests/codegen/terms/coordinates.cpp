#include <algorithm>
#include <array>
#include <doctest/doctest.h>
#include <random>
#include <vector>

#include "base/arithmetic.hpp"
#include "codegen/terms/graph.hpp"
#include "codegen/terms/walks.hpp"

namespace ixjit {

TEST_CASE("a reshape of dense data leaves no division") {
  Graph graph;
  const Term flat = graph.loop(6) * 20 + graph.loop(20);
  CHECK(flat / 15 * 15 + flat / 5 % 3 * 5 + flat % 5 == flat);
}

TEST_CASE("a division keeps only what it cannot take apart") {
  Graph graph;
  const Term i = graph.loop(9);
  const Term j = graph.loop(4);
  CHECK((i * 4 + j) / 4 == i);
  CHECK((i * 4 + j) % 4 == j);
  CHECK((i * 4 + j) / 12 == i / 3);
  CHECK(((i + 2) % 9 + 7) % 9 == i);
}

TEST_CASE("ranges decide clamps, comparisons and checks") {
  Graph graph;
  const Term i = graph.loop(10);
  CHECK(graph.clamp(i + 5, 15) == i + 5);
  CHECK(graph.known(graph.clamp(i - 20, 15)) == 0);
  CHECK(graph.select(graph.below(i, 10), i, i + 1) == i);

  const Term byte = graph.load(DType::u8, {}, i);
  CHECK(graph[graph.check(byte, 256, i)].op == Op::cast);
  CHECK(graph[graph.check(byte, 255, i)].op == Op::check);
  CHECK(graph[graph.check(graph.load(DType::u64, {}, i), INT64_MAX, i)].op == Op::check);
}

TEST_CASE("random coordinate arithmetic keeps its value and stays in its range") {
  constexpr std::int64_t rows = 6;
  constexpr std::int64_t columns = 4;
  struct Known {
    Term term;
    std::array<std::int64_t, rows * columns> values;
  };

  for (unsigned seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const auto draw = [&](std::int64_t count) {
      return static_cast<std::int64_t>(random()) % count;
    };
    Graph graph;
    std::vector<Known> pool{{graph.loop(rows), {}}, {graph.loop(columns), {}}};
    for (std::int64_t k = 0; k < rows * columns; ++k) {
      pool[0].values[k] = k / columns;
      pool[1].values[k] = k % columns;
    }

    for (int step = 0; step < 10; ++step) {
      const Known a = pool[draw(std::ssize(pool))];
      const Known b = pool[draw(std::ssize(pool))];
      const std::int64_t factor = draw(17) - 8;
      const std::int64_t offset = draw(21) - 10;
      const std::int64_t bound = 1 + draw(12);
      const std::int64_t kind = draw(4);
      const Term sum = a.term * factor + b.term + offset;
      Known& made = pool.emplace_back();
      made.term = std::array{sum, sum / bound, sum % bound, graph.clamp(sum, bound)}[kind];
      for (std::int64_t k = 0; k < rows * columns; ++k) {
        const std::int64_t value = a.values[k] * factor + b.values[k] + offset;
        made.values[k] = std::array{value, floor_div(value, bound), floor_mod(value, bound),
                                    std::clamp<std::int64_t>(value, 0, bound - 1)}[kind];
      }
    }

    const Known& last = pool.back();
    const Range range = graph[last.term].range;
    for (std::int64_t k = 0; k < rows * columns; ++k) {
      Substitution row(pool[0].term, graph.literal(k / columns));
      Substitution column(pool[1].term, graph.literal(k % columns));
      REQUIRE(graph.known(column(row(last.term))) == last.values[k]);
      REQUIRE((range.low <= last.values[k] && last.values[k] <= range.high));
    }
  }
}

}  // namespace ixjit
