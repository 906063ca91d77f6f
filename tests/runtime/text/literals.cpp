#include "runtime/text/literals.hpp"

#include <doctest/doctest.h>

using namespace ixjit;

TEST_CASE("a text's integers become operands, and nothing else does") {
  const std::vector<std::string> operands{"x2", "literal"};
  const OpenText open = open_literals(
      "lambda x2, literal: f(x2[-3:10] * 1.5, '7', 0x1f, 9223372036854775808)  # 4", operands);
  CHECK(open.literals == std::vector<std::int64_t>{3, 10});
  CHECK(
      open.text ==
      "lambda x2, literal, literal_0, literal_1: f ( x2 [ - literal_0 : literal_1 ] * 1.5 , '7' , "
      "0x1f , 9223372036854775808 )");
}
