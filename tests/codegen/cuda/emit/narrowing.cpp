#include "tests/codegen/cuda/replays.hpp"

namespace ixjit::tests {

TEST_CASE("cuda: one guard parts the calls that fit in 32 bits from those that do not") {
  if (!gpu_is_ready()) return;
  const BoxCopies two_bytes{DType::u8, [](const std::vector<Size>& n) {
                              return std::vector<BoxCopy>{{{2}, {0, {n[0]}}, {0, {1}}}};
                            }};
  constexpr std::int64_t most = std::int64_t{1} << 40;
  constexpr std::int64_t edge = std::int64_t{1} << 31;
  const Replayed narrow(two_bytes, {7}, most);
  const Replayed wide(two_bytes, {most}, most);
  CHECK(narrow.replay().guards() == 1);
  CHECK(wide.replay().guards() == 1);

  const Runtime& gpu = replaying_gpu();
  const Tensor source = gpu.allocate({DType::u8, {2 * edge + 16}});
  const Tensor result = Replayed::upload({0, 0});
  const void* const input = source.data();
  std::uint8_t mark = 0;
  for (const std::int64_t stride : {edge - 16, edge, 2 * edge + 5}) {
    const bool fits = stride < edge;
    CHECK_FALSE((fits ? wide : narrow).replay().failed_guard(&stride).empty());
    gpu.copy_bytes(static_cast<std::byte*>(source.data()) + stride, &++mark, 1);
    (fits ? narrow : wide).launch({stride}, &input, result.data());
    Bytes found(2);
    gpu.copy_bytes(found.data(), result.data(), found.size());
    CHECK(found[1] == mark);
  }
}

}  // namespace ixjit::tests
