#include "tests/codegen/cuda/trials.hpp"

namespace cuda_trials {

TEST_CASE("cuda: transposes go through shared memory, whatever the width and the edges") {
  if (!gpu_is_ready()) return;
  const std::vector<std::pair<DType, Shape>> cases = {
      {DType::u8, {2, 132, 68}},  {DType::f16, {3, 65, 70}},  {DType::f32, {2, 129, 63}},
      {DType::f32, {2, 9, 700}},  {DType::f64, {1, 300, 12}}, {DType::c128, {2, 33, 31}},
      {DType::u8, {1, 144, 272}}, {DType::f16, {2, 72, 136}}, {DType::f32, {2, 68, 132}},
      {DType::f32, {1, 8, 520}},  {DType::u8, {1, 11, 1023}}, {DType::f16, {1, 67, 65}}};
  for (const auto& [dtype, shape] : cases) {
    const Array x = noise(dtype, shape);
    check_thoroughly(
        {"swapaxes(x, 1, 2)", {{"x", x}}, {gather(x, reference::transpose(shape, {0, 2, 1}))}},
        "transpose");
  }
}

TEST_CASE("cuda: a short axis becomes the cell of a tile, on whichever side it is") {
  if (!gpu_is_ready()) return;
  const auto turn = [](DType dtype, const Shape& shape, const Shape& axes) {
    const Array x = noise(dtype, shape);
    return Trial{"transpose(x, " + support::spell(axes) + ")",
                 {{"x", x}},
                 {gather(x, reference::transpose(shape, axes))}};
  };
  check_thoroughly(turn(DType::u8, {45, 70, 3}, {1, 0, 2}), "32x32 rows of 3");
  check_schedule(turn(DType::u8, {45, 70, 4}, {1, 0, 2}), "32x32 rows of 4");
  check_schedule(turn(DType::f16, {68, 37, 5}, {2, 1, 0}), "32x32 rows of 5");
  check_schedule(turn(DType::f64, {2, 130, 9}, {2, 1, 0}), "16x64 rows of 2");
  check_schedule(turn(DType::f32, {16, 41, 12}, {2, 1, 0}), "runs over 41x12x16");
}

TEST_CASE("cuda: a source with small gaps is transposed through shared memory too") {
  if (!gpu_is_ready()) return;
  const Array x = noise(DType::f32, {70, 90});
  const Array even =
      gather(x, reference::subscript(x.shape, {reference::Slice{}, reference::Slice{{}, {}, 2}}));
  check_schedule(
      {"x[:, ::2].T", {{"x", x}}, {gather(even, reference::transpose(even.shape, {1, 0}))}},
      "transpose");
}

TEST_CASE("cuda: a column-major table is read by columns, or packed if it is read often") {
  if (!gpu_is_ready()) return;
  const Array x = noise(DType::f32, {40, 900});
  const Array table = gather(x, reference::transpose(x.shape, {1, 0}));
  for (const auto& [rows, schedule] :
       {std::pair<Int, std::string>{300, "transpose"}, {1700, "looked-up rows"}}) {
    const Array i = numbers(DType::i64, {rows}, -900, 899);
    check_thoroughly({"x.T[i]",
                      {{"x", x}, {"i", i}},
                      {gather(table, reference::take(table.shape, i, 0, reference::Mode::raise))}},
                     schedule);
  }
}

TEST_CASE("cuda: a flip, a cast and a second piece ride on a transpose") {
  if (!gpu_is_ready()) return;
  const Array x = noise(DType::u8, {72, 100});
  const Array y = noise(DType::f32, {100, 5});
  const Array flipped = gather(x, reference::flip(x.shape, {1}));
  const Array turned =
      reference::astype(gather(flipped, reference::transpose(x.shape, {1, 0})), DType::f32);
  check_thoroughly({"concat([astype(flip(x, axis=1).T, 'f32'), y], axis=1)",
                    {{"x", x}, {"y", y}},
                    {reference::concat({turned, y}, 1)}},
                   "transpose");
}

}  // namespace cuda_trials
