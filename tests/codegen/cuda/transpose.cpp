#include "tests/codegen/cuda/trials.hpp"

namespace cuda_trials {

TEST_CASE("cuda: transposes go through shared memory, whatever the width and the edges") {
  if (!gpu_is_ready()) return;
  const std::vector<std::pair<DType, Shape>> cases = {
      {DType::u8, {2, 132, 68}}, {DType::f16, {3, 65, 70}},  {DType::f32, {2, 129, 63}},
      {DType::f32, {2, 9, 700}}, {DType::f64, {1, 300, 12}}, {DType::c128, {2, 33, 31}}};
  for (const auto& [dtype, shape] : cases) {
    const Array x = noise(dtype, shape);
    check_thoroughly(
        {"swapaxes(x, 1, 2)", {{"x", x}}, {gather(x, reference::transpose(shape, {0, 2, 1}))}},
        "transpose");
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
