#include "templates/node.hpp"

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

TEST_CASE("a traced value is good only in its own trace") {
  const Expr stale = TypesOnly().add("i64[1]");
  CHECK_THROWS_WITH_AS(-stale, doctest::Contains("outside the function"), Error);
  TypesOnly trace;
  const Expr x = trace.add("f32[2]");
  CHECK_THROWS_WITH_AS(-stale, doctest::Contains("another function"), Error);
  CHECK_THROWS_WITH_AS(copy(stale), doctest::Contains("another function"), Error);
  CHECK_THROWS_WITH_AS(roll(x, stale), doctest::Contains("another function"), Error);
}
