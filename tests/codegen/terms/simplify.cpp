#include "codegen/terms/simplify.hpp"

#include <array>
#include <doctest/doctest.h>
#include <string>

namespace ixjit {
namespace {

constexpr Pointer simplified_source{Space::input};
constexpr Pointer simplified_result{Space::result};

std::string simplified_text(const Assignment& assignment) {
  return to_string(Transfer(simplify({&assignment, 1})));
}

}  // namespace

TEST_CASE("contiguous loops merge, and a move of floats is a move of words") {
  Graph graph;
  const Term i = graph.loop(5);
  const Term j = graph.loop(7);
  const Term at = i * 28 + j * 4;
  CHECK(simplified_text(
            {{i, j}, graph.load(DType::f32, simplified_source, at), at, simplified_result}) ==
        "move\n"
        "  for i0 in 35:\n"
        "    result0[4*i0] = load.u32 input0[4*i0]\n");
}

TEST_CASE("a select splits its loop into pieces that share the loops outside") {
  Graph graph;
  const Term i = graph.loop(100);
  const Term j = graph.loop(8);
  const Term read = graph.load(DType::u8, simplified_source, i * 3 + graph.clamp(j - 2, 3));
  const Term value = graph.select(graph.within(j - 2, 3), read, graph.constant(DType::u8, {}));
  CHECK(simplified_text({{i, j}, value, i * 8 + j, simplified_result}) ==
        "move\n"
        "  for i0 in 100:\n"
        "    for i1 in 2:\n"
        "      result0[8*i0 + i1] = constant.u8 0x0\n"
        "    for i1 in 3:\n"
        "      (result0+2)[8*i0 + i1] = load.u8 input0[3*i0 + i1]\n"
        "    for i1 in 3:\n"
        "      (result0+5)[8*i0 + i1] = constant.u8 0x0\n");
}

TEST_CASE("a division becomes a loop, and a destination that runs backward is turned round") {
  Graph graph;
  const Term i = graph.loop(30);
  CHECK(simplified_text(
            {{i}, graph.load(DType::u8, simplified_source, i / 3), 0 - i, simplified_result}) ==
        "move\n"
        "  for i0 in 10:\n"
        "    for i1 in 3:\n"
        "      (result0-29)[3*i0 + i1] = load.u8 (input0+9)[-1*i0]\n");
}

TEST_CASE("results that take turns in one source share their loop") {
  Graph graph;
  std::array<Assignment, 2> columns;
  for (std::uint32_t column = 0; column < columns.size(); ++column) {
    const Term i = graph.loop(50);
    columns[column] = {
        {i}, graph.load(DType::u8, simplified_source, i * 2 + column), i, {Space::result, column}};
  }
  const Move move = simplify(columns);
  REQUIRE(move.nests.size() == 1);
  CHECK(move.nests[0].statements.size() == 2);
}

}  // namespace ixjit
