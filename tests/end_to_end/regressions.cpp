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

TEST_CASE("a transposed operand may meet one that is laid out like the result") {
  Random random(1);
  for (const DType dtype : {DType::u8, DType::i32}) {
    const Array a = draw_array(random, dtype, {3, 7, 5, 6}, Flavour::wild);
    const Array b = draw_array(random, dtype, {6, 5, 7, 3}, Flavour::wild);
    const Array turned = gather(a, reference::transpose(a.shape, {3, 2, 1, 0}));
    const Trial trial{.expression = "a.T + b",
                      .operands = {{"a", a}, {"b", b}},
                      .expected = {binary(reference::Binary::add, turned, b)}};
    for (const Target& target : targets()) {
      INFO(target.name);
      CHECK_VERDICT(judge(target.runtime, trial, arrange_plainly(trial), Route::plan));
    }
  }
}

TEST_CASE("the gaps between a scatter's indices are not taken for indices") {
  const Array x(DType::f32, {100'000});
  const Array i = gather(reference::arange(66, DType::i64), reference::reshape({66}, {22, 3}));
  Array expected = x;
  for (Int k = 0; k < i.size(); ++k) expected.set(k, {1});
  const Trial trial{.expression = "index_reduce(x, i, 1, axis=0, reduce='add', include_self=False)",
                    .operands = {{"x", x}, {"i", i}},
                    .expected = {expected}};
  Arrangement arrangement = arrange_plainly(trial);
  arrangement.inputs[1].strides = {3, 66};
  arrangement.inputs[1].offset = 0;
  for (const Target& target : targets()) {
    INFO(target.name);
    CHECK_VERDICT(judge(target.runtime, trial, arrangement, Route::plan));
  }
}

TEST_CASE("a few segments may have rows that each cost more than a task should") {
  const auto filled = [](DType dtype, const Shape& shape, long double value) {
    return gather(reference::scalar(dtype, {value}), reference::broadcast_to({}, shape));
  };
  Array offsets(DType::i64, {2});
  offsets.set_integer(1, 15);
  const Trial trial{.expression = "segment_reduce(searchsorted(a, v), o)",
                    .operands = {{"a", reference::arange(70, DType::u8)},
                                 {"v", filled(DType::u8, {15, 1016}, 3)},
                                 {"o", offsets}},
                    .expected = {filled(DType::i64, {1, 1016}, 15 * 3)}};
  for (const Target& target : targets()) {
    INFO(target.name);
    CHECK_VERDICT(judge(target.runtime, trial, arrange_plainly(trial), Route::plan));
  }
}

}  // namespace support
