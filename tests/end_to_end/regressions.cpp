// Faults that a random test found, each reduced to a case that depends on no seed.

#include <doctest/doctest.h>

#include "tests/reference/values.hpp"
#include "tests/support/generator/data.hpp"
#include "tests/support/judge.hpp"
#include "tests/support/target.hpp"

namespace support {

TEST_CASE("a short row may mix computed floats with moved ones") {
  Random random(1);
  for (const DType dtype : {DType::f32, DType::f64}) {
    const Array x = draw_array(random, dtype, {100, 1}, Flavour::whole);
    const Array doubled = binary(reference::Binary::add, x, x);
    const Trial trial{.expression = "pad(concat([x + x, x], axis=1), [[0, 0], [0, 1]])",
                      .operands = {{"x", x}},
                      .expected = {reference::concat({doubled, x, Array(dtype, x.shape)}, 1)}};
    CHECK_VERDICT(judge(targets()[0].runtime, trial, arrange_plainly(trial), Route::plan));
  }
}

}  // namespace support
