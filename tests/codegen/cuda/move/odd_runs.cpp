#include "tests/codegen/cuda/trials.hpp"

namespace cuda_trials {

TEST_CASE("cuda: narrow elements are stored as words, in dense results of odd rows") {
  if (!gpu_is_ready()) return;
  const Array x = noise(DType::f16, {90, 103});
  check_thoroughly({"x[:, 1:102]", {{"x", x}}, {gather(x, reference::narrow(x.shape, 1, 1, 101))}},
                   "odd runs of 90x101");
  const Array rows = noise(DType::u8, {50, 37});
  const Array i = numbers(DType::i32, {300}, -50, 49);
  const Array taken = gather(rows, reference::take(rows.shape, i, 0, reference::Mode::raise));
  check_schedule({"rows[i]", {{"rows", rows}, {"i", i}}, {taken}}, "odd runs of 300x37");
}

TEST_CASE("cuda: runs at every address leave the bytes around them alone") {
  if (!gpu_is_ready()) return;
  const Array a = noise(DType::u8, {260, 17}, 1);
  const Array b = noise(DType::u8, {260, 30}, 2);
  check_thoroughly({"concat([a, b], 1)", {{"a", a}, {"b", b}}, {reference::concat({a, b}, 1)}},
                   "odd runs of 17, over 260x5 words");
}

}  // namespace cuda_trials
