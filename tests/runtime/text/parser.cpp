#include <doctest/doctest.h>

#include "runtime/text/text.hpp"
#include "tests/templates/types_only.hpp"

using namespace ixjit;
using testing::inferred;

namespace {

std::string repeated_text(std::string_view piece, std::size_t count) {
  std::string text;
  for (std::size_t k = 0; k < count; ++k) text += piece;
  return text;
}

}  // namespace

TEST_CASE("operands come in order of appearance, or as a lambda lists them") {
  using Names = std::vector<std::string>;
  CHECK_EQ(Formula("take(b, a, axis=c) + b[s_[d]] * inf").operands(), Names{"b", "a", "c", "d"});
  CHECK_EQ(Formula("lambda i, unused, x,: x[i]").operands(), Names{"i", "unused", "x"});
  CHECK_EQ(Formula("pad(pad, 1, value=value)").operands(), Names{"pad", "value"});
  CHECK_EQ(Formula("lambda: arange(3)").operands(), Names{});
}

TEST_CASE("the grammar is Python's"){CHECK_TYPE_CASES({
    {"x, x.T,", "f32[2,3]", "f32[2,3] f32[3,2]"},
    {"(x)", "f32[2,3]", "f32[2,3]"},
    {"x[::, ::-1,]", "f32[2,3]", "f32[2,3]"},
    {"x[None:1:None, ...]", "f32[2,3]", "f32[1,3]"},
    {"x.reshape(3, 1, 2).permute(2, 0, 1).swapaxes(0, 1).astype(\"int8\")", "f32[2,3]",
     "i8[3,2,1]"},
    {"x.reshape((6,)).reshape(shape=[1, 6])", "f32[2,3]", "f32[1,6]"},
    {"x.reshape(x.shape[::-1] + (1,) * x.ndim)", "f32[2,3]", "f32[3,2,1,1]"},
    {"split(x, 3, axis=1,)[-1]", "f32[2,3]", "f32[2,1]"},
    {"concat([x] * 3)  # thrice\n  [1:]", "f32[2,3]", "f32[5,3]"},
    {"x > 0 & x", "i8[2]", "bool[2]"},
    {"x.shape[2]", "f32[2,3]", "IndexError: index 2 is out of range for a list or shape of 2"},
    {"x.shape.T", "f32[2,3]", "TypeError: only a tensor has .T"},
    {"x + 'a'", "f32[2,3]", "TypeError"},
    {"[[0] * 60000] * 60000", "", "ValueError: the lists that the text computes are past"},
})}

TEST_CASE("a syntax error points at its column") {
  CHECK_EQ(inferred("take(x, i axis=0)", ""),
           "ValueError: syntax error at column 11: expected ')'\n"
           "  take(x, i axis=0)\n"
           "            ^");
  CHECK_TYPE_CASES({
      {"", "", "ValueError: syntax error at column 1: expected a value, but the text ends"},
      {"x[1", "", "ValueError: syntax error at column 4: expected ']'"},
      {"x[]", "", "ValueError: syntax error at column 3: expected a value"},
      {"x[1:2:3:4]", "", "ValueError: syntax error at column 8"},
      {"[1:2]", "", "ValueError: syntax error at column 3"},
      {"x +\n $", "", "ValueError: syntax error at line 2, column 2: this character"},
      {"x\xff", "",
       "ValueError: syntax error at column 2: this character has no meaning here\n  x?"},
      {"x + 1x", "", "ValueError: syntax error at column 5: this is not a number"},
      {"x + 007", "", "ValueError: syntax error at column 5"},
      {"astype(x, 'f32)", "", "ValueError: syntax error at column 11: this string is never closed"},
      {"flip(axis=0, x)", "", "ValueError: syntax error at column 14: expected a keyword"},
      {"dot(x)", "",
       "ValueError: syntax error at column 1: 'dot' is not an operation; they are copy,"},
      {"x.transpose(0, 1)", "", "ValueError: syntax error at column 3: NumPy's and PyTorch's"},
      {"0 < x < 5", "", "ValueError: syntax error at column 7: comparisons do not chain"},
      {"a and b", "", "ValueError: syntax error at column 3: write & | ~"},
      {"lambda x: y", "", "ValueError: syntax error at column 11: 'y' is not among"},
      {"lambda x, x: x", "", "ValueError: syntax error at column 11: this operand is listed twice"},
  })
}

TEST_CASE("text at the limits is read, and past them refused") {
  const auto is_refused = [](const std::string& text) {
    return inferred(text, "").find("limit") != std::string::npos;
  };
  CHECK_EQ(inferred(repeated_text("(", 200) + "x" + repeated_text(")", 200), "u8[1]"), "u8[1]");
  CHECK_EQ(inferred(repeated_text("copy(", 200) + "x" + repeated_text(")", 200), "u8[1]"), "u8[1]");
  for (const char* opening : {"(", "[", "x[", "copy(", "-", "2**"}) {
    CHECK(is_refused(repeated_text(opening, 201) + "x"));
  }
  CHECK_EQ(inferred("x" + std::string((1 << 20) - 1, ' '), "u8[1]"), "u8[1]");
  CHECK(is_refused("x" + std::string(1 << 20, ' ')));

  CHECK(is_refused("[0]" + repeated_text("+[0]", 200'000)));

  std::string names;
  for (int k = 0; k < 65536; ++k) names += "x" + std::to_string(k) + ",";
  CHECK_EQ(Formula(names).operands().size(), 65536);
  CHECK(is_refused(names + "y"));
}

TEST_CASE("a long chain of operators or subscripts is not nesting") {
  CHECK_EQ(inferred("x" + repeated_text("+x", 50'000), "u8[2]"), "u8[2]");
  CHECK_EQ(inferred("x" + repeated_text("[::-1].T", 25'000), "u8[2]"), "u8[2]");
}

TEST_CASE("integers_first is the default of subscripts and of calls that leave it unsaid") {
  testing::TypesOnly trace;
  const std::vector<Expr> operands{trace.add("f32[2,3,4]"), trace.add("i64[7]")};
  const TextFunction function = parse_text(
      "x[0, :, i], getitem(x, s_[0, :, i]), getitem(x, s_[0, :, i], integers_first=False)", true);
  CHECK_EQ(testing::spell_types(function.tracer(operands)), "f32[3,7] f32[3,7] f32[7,3]");
}
