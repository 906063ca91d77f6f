#include <doctest/doctest.h>
#include <fmt/core.h>

#include "tests/reference/values.hpp"
#include "tests/support/generator/data.hpp"
#include "tests/support/judge.hpp"
#include "tests/support/target.hpp"

namespace support {
namespace {

/// Short sides that join, and long ones on both sides of a tile, a block and a crowding stride.
Shape draw_transposed_shape(Random& random) {
  constexpr Int most_elements = 60'000;
  Shape shape;
  Int elements = 1;
  for (Int axes = random.between(2, 5); axes > 0; --axes) {
    const Int extent = random.pick<Int>({2, 3, 3, 5, 7, 9, 12, 17, 33, 67, 131, 256, 300, 1100});
    shape.push_back(extent * elements <= most_elements ? extent : 2);
    elements *= shape.back();
  }
  return shape;
}

Trial draw_transposition(Random& random) {
  const DType dtype = random.pick({DType::u8, DType::i16, DType::f32, DType::f64, DType::c128});
  const Array x = draw_array(random, dtype, draw_transposed_shape(random), Flavour::whole);
  Array result = x;
  std::string text = "x";
  if (random.one_in(3)) {
    const Int axis = random.below(std::ssize(x.shape));
    result = gather(result, reference::flip(x.shape, {axis}));
    text = fmt::format("flip(x, {})", axis);
  }
  std::vector<Operand> operands{{"x", x}};
  if (random.one_in(3)) {
    const Int axis = random.below(std::ssize(x.shape));
    const Int count = x.shape[axis] * random.between(1, x.size() < 10'000 ? 6 : 1);
    const Mode mode = random.pick({Mode::raise, Mode::wrap});
    operands.push_back({"i", draw_indices(random, {count}, x.shape[axis], mode)});
    result = gather(result, reference::take(x.shape, operands.back().value, axis, mode));
    text = fmt::format("take({}, i, {}, mode='{}')", text, axis,
                       mode == Mode::wrap ? "wrap" : "raise");
  }
  const Shape axes = random.permutation(std::ssize(x.shape));
  result = gather(result, reference::transpose(result.shape, axes));
  text = fmt::format("transpose({}, {})", text, spell(axes));
  if (random.one_in(3)) {
    // Another operand lies as the result does, or broadcasts, or is a twin of the source.
    const bool is_twin = operands.size() == 1 && random.one_in(2);
    Shape shape = is_twin ? x.shape : result.shape;
    if (!is_twin && random.one_in(2)) shape[random.below(std::ssize(shape))] = 1;
    const Array y = draw_array(random, dtype, shape, Flavour::whole);
    operands.push_back({"y", y});
    result = reference::binary(reference::Binary::add, result,
                               is_twin ? gather(y, reference::transpose(shape, axes)) : y);
    text =
        fmt::format("{} + {}", text, is_twin ? fmt::format("transpose(y, {})", spell(axes)) : "y");
  }
  if (dtype != DType::c128 && random.one_in(4)) {
    result = reference::astype(result, DType::f32);
    text = fmt::format("astype({}, 'f32')", text);
  }
  return {text, operands, {result}};
}

}  // namespace

TEST_CASE("transposes with short, joined, stepped, looked-up and crowded sides") {
  if (!testing_cpu()) return;
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    Random random(seed);
    const Trial trial = draw_transposition(random);
    const Target& target = targets()[seed % targets().size()];
    const Arrangement arrangement =
        random.one_in(2) ? arrange_plainly(trial) : arrange_randomly(trial, random);
    INFO(target.name, "\n", describe(trial, arrangement));
    CHECK_VERDICT(judge(target.runtime, trial, arrangement));
  }
}

TEST_CASE("a transpose of 16-byte elements is looked up, with a row that fills no whole line") {
  if (!testing_cpu()) return;
  Random random(1);
  const Array x = draw_array(random, DType::c128, {13, 3, 400}, Flavour::whole);
  Array i(DType::i64, {150});
  for (Int k = 0; k < i.size(); ++k) i.set_integer(k, random.below(400));
  const Array turned = gather(x, reference::transpose(x.shape, {2, 1, 0}));
  const Trial trial{"take(x.T, i, 0)",
                    {{"x", x}, {"i", i}},
                    {gather(turned, reference::take(turned.shape, i, 0, reference::Mode::raise))}};
  for (const Target& target : targets()) {
    CHECK_VERDICT(judge(target.runtime, trial, arrange_plainly(trial)));
  }
}

}  // namespace support
