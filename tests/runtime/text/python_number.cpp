#include <doctest/doctest.h>

#include "templates/core/number.hpp"
#include "tests/templates/types_only.hpp"

using namespace ixjit;

TEST_CASE("arithmetic between numbers gives what Python prints") {
  const std::vector<std::pair<std::string, std::string>> rows{
      {"1 + 2 * 3 - 4", "3"},
      {"-2 ** 2", "-4"},
      {"2 ** 3 ** 2", "512"},
      {"2 ** -1", "0.5"},
      {"(-1) ** (10 ** 9 + 1)", "-1"},
      {"7 / 2", "3.5"},
      {"-7 // 2", "-4"},
      {"7 % -2", "-1"},
      {"-7.5 // 2", "-4.0"},
      {"-7.5 % 2", "0.5"},
      {"1 << 3 + 1 | 5 & 3 ^ 2", "19"},
      {"-9 >> 500", "-1"},
      {"~5", "-6"},
      {"True + True", "2"},
      {"True & False", "False"},
      {"2 ** 53 + 1 > 2 ** 53", "True"},
      {"0x_fF + 0o17 + 0b11 + 1_000", "1273"},
      {"1e3 + .5 + 2. + 25E-1", "1005.0"},
      {"1e999", "inf"},
      {"1e-999", "0.0"},
      {"-0.0", "-0.0"},
      {"(1 + 2j) * 2J", "(-4+2j)"},
      {"-9223372036854775808", "-9223372036854775808"},
      {"2 ** 64 - 1", "18446744073709551615"},
      {"18446744073709551617 - 2", "18446744073709551615"},
      {"10 ** 30 // 10 ** 29", "10"},
      {"2 ** 200 > 1e60", "True"},
  };
  for (const auto& row : rows) {
    CAPTURE(row.first);
    CHECK_EQ(to_string(Formula(row.first).evaluate({}).number()), row.second);
  }
}

TEST_CASE("arithmetic that has no exact answer is refused") {
  CHECK_TYPE_CASES({
      {"1 // 0", "", "ValueError: a number is divided by zero"},
      {"0 ** -1", "", "ValueError: a number is divided by zero"},
      {"1 << -1", "", "ValueError: a shift count cannot be negative"},
      {"2 ** 200 + 1 - 2 ** 200", "", "ValueError: - cannot be exact"},
      {"1.5 & 1", "", "TypeError"},
      {"1j < 2j", "", "TypeError"},
      {"None + 1", "", "TypeError"},
  })
}
