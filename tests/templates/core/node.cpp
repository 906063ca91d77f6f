#include "templates/core/node.hpp"

#include <doctest/doctest.h>

#include "tests/templates/types_only.hpp"

using namespace ixjit;
using testing::TypesOnly;

TEST_CASE("a chain of 100,000 tensors is differentiated and freed without recursion") {
  TypesOnly trace;
  const Expr x = trace.add("f32[2]");
  {
    Expr y = x;
    for (int k = 0; k < 50'000; ++k) y = copy(flip(y));
    CHECK_EQ(type_name(vjp(y, x, x).front()), "f32[2]");
  }
  CHECK_EQ(x.node().use_count(), 1);
}

TEST_CASE("an operation that changes nothing shares its operand's node") {
  TypesOnly trace;
  const Expr x = trace.add("f32[2,3]");
  for (const Expr& same : {copy(x), x[ellipsis], reshape(x, {2, -1}), pad(x, 0), roll(x, 3, 1),
                           tile(x, 1), concat({x}), astype(x, DType::f32)}) {
    CHECK_EQ(same.node().get(), x.node().get());
  }
}

TEST_CASE("an extent is refused where it is unknown") {
  TypesOnly trace;
  const Expr x = trace.add("f32[?,6]");
  CHECK_EQ(x.extent(1), 6);
  CHECK_EQ(x.extent(-1), 6);
  CHECK_THROWS_WITH_AS(x.extent(0), doctest::Contains("axis 0 of f32[?,6] has no extent"), Error);
  CHECK_THROWS_WITH_AS(x.extent(2), doctest::Contains("out of range for rank 2"), Error);
  CHECK_THROWS_WITH_AS(x.extent(-3), doctest::Contains("out of range for rank 2"), Error);
}

TEST_CASE("in C++ numbers stand for an index, and empty braces are an empty tuple") {
  TypesOnly trace;
  const Expr x = trace.add("f32[2,3]");
  CHECK_EQ(type_name(take(x, 1, 0)), "f32[3]");
  CHECK_EQ(type_name(take(x, {1}, 0)), "f32[1,3]");
  CHECK_EQ(type_name(take_along_axis(x, {{2}, {0}}, 1)), "f32[2,1]");
  CHECK_EQ(type_name(gather_nd(x, {{0, 2}, {1, 0}})), "f32[2]");
  CHECK_EQ(type_name(index_reduce(x, std::vector{0, 0}, 1, 0)), "f32[2,3]");
  CHECK_EQ(type_name(full({}, 1, DType::i8)), "i8[]");
  CHECK_EQ(type_name(x[{}]), "f32[2,3]");
  CHECK_EQ(type_name(x[Slice{.stop = 1}]), "f32[1,3]");
  CHECK_EQ(type_name(compact(x, x > 0, 4, {.fill = -1}).first), "f32[4]");
}

TEST_CASE("a traced value is good only in its own trace") {
  const Expr stale = TypesOnly().add("i64[1]");
  CHECK_THROWS_WITH_AS(-stale, doctest::Contains("outside the function"), Error);
  TypesOnly trace;
  const Expr x = trace.add("f32[2]");
  CHECK_THROWS_WITH_AS(-stale, doctest::Contains("another function"), Error);
  CHECK_THROWS_WITH_AS(copy(stale), doctest::Contains("another function"), Error);
  CHECK_THROWS_WITH_AS(roll(x, stale), doctest::Contains("another function"), Error);
}
