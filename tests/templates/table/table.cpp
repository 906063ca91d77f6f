#include <doctest/doctest.h>
#include <fstream>
#include <iterator>

#include "tests/templates/types_only.hpp"

using namespace ixjit;

TEST_CASE("every operation has an example that calls it, and a row in the manual") {
  std::ifstream file(IXJIT_SOURCE_DIR "/docs/operations.md");
  const std::string manual(std::istreambuf_iterator<char>(file), {});
  for (const Operation& operation : operations()) {
    const std::string name(operation.name);
    CAPTURE(name);
    CHECK_EQ(find_operation(name), &operation);
    CHECK(operation.summary.ends_with('.'));
    CHECK(operation.example.starts_with(name + '('));
    const bool has_x = !Formula(operation.example).operands().empty();
    CHECK_EQ(testing::inferred(operation.example, has_x ? "f32[2,3]" : "").find("Error"),
             std::string::npos);
    CHECK_NE(manual.find('`' + name + '('), std::string::npos);
  }
  CHECK_EQ(find_operation("matmul"), nullptr);
}

TEST_CASE("lists of tensors, and of numbers, are taken where they make sense") {
  CHECK_TYPE_CASES({
      {"slice([a, b, a], starts=[2], ends=[-9], steps=[-2])", "f32[1] f32[2]", "f32[1] f32[1]"},
      {"slice_grad(g, [[1], [2]], starts=[1], ends=[2], decrease_axes=[0])", "u8[2]",
       "u8[1] u8[2]"},
      {"concat_grad(g, [1, 2], wanted=[False, True])", "u8[3]", "None u8[2]"},
      {"update(x, 0, [1, 2, 3])", "f16[2,3]", "f16[2,3]"},
      {"x * [1, 2, 3]", "f16[2,3]", "f16[2,3]"},
      {"x[[k, 0]]", "f32[4] i32[]", "f32[2]"},
      {"x[[[0, 1], [0]]]", "f32[4]", "ValueError: getitem: the lists in the index differ"},
  })
}
