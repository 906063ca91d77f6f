// The size of a gradient, in nodes.

#include <doctest/doctest.h>
#include <functional>
#include <ixjit/operations.hpp>

#include "templates/core/node.hpp"
#include "tests/templates/types_only.hpp"

using namespace ixjit;

namespace {

using Round = std::function<Expr(const Expr& x, const Expr& i)>;

/// The nodes that are made for `rounds` of a program, and then for that many `orders` of gradient.
std::size_t nodes_of_gradient(const Round& round, int rounds, int orders) {
  testing::TypesOnly trace;
  const Expr x = trace.add("f32[64,8]");
  const Expr i = trace.add("i64[64]", "i");
  Expr y = x;
  for (int k = 0; k < rounds; ++k) y = round(y, i);
  for (int k = 0; k < orders; ++k) y = vjp(y, x, 1)[0];
  return trace.add("f32[]", "last").node()->serial;
}

}  // namespace

TEST_CASE("the gradient of a chain of scatters is in proportion to the chain") {
  for (const Reduce reduce : {Reduce::assign, Reduce::mean, Reduce::mul, Reduce::amax}) {
    const Round round = [reduce](const Expr& x, const Expr& i) {
      return index_reduce(x, i, x[i], 0, {.reduce = reduce});
    };
    CHECK_LE(nodes_of_gradient(round, 100, 1), 11 * nodes_of_gradient(round, 10, 1));
  }
}

TEST_CASE("nested gradients share their equal parts") {
  const Round square = [](const Expr& x, const Expr& /*i*/) { return x * x + x; };
  // Unshared, each order would multiply the count by about three.
  CHECK_LE(nodes_of_gradient(square, 4, 12), 2 * nodes_of_gradient(square, 4, 11));
  CHECK_LE(nodes_of_gradient(square, 4, 12), 25'000);
}
