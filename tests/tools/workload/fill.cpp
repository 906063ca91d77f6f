#include "tools/workload/fill.hpp"

#include <algorithm>
#include <doctest/doctest.h>
#include <map>

namespace ixjit::tools {
namespace {

/// How often each value occurs in a tensor of `type`, which has one axis and elements of type `T`.
template <class T>
std::map<T, int> tally(const char* type, const char* fill = nullptr) {
  const TensorType parsed = parse_type(type);
  const Tensor tensor =
      make_tensor(Runtime(), parsed, fill != nullptr ? parse_fill(fill, parsed) : Fill{}, 1);
  std::map<T, int> counts;
  for (std::int64_t at = 0; at < parsed.shape[0]; ++at) {
    ++counts[static_cast<const T*>(tensor.data())[at * tensor.strides()[0]]];
  }
  return counts;
}

TEST_CASE("a uniform fill covers its range and no more") {
  const auto counts = tally<std::int16_t>("i16[5000]{-3}", "uniform:50");
  CHECK(counts.size() == 50);
  CHECK(counts.begin()->first == 0);
  CHECK(counts.rbegin()->first == 49);
}

TEST_CASE("a unique fill has no repeats, however large its range") {
  CHECK(tally<std::uint8_t>("u8[256]", "unique:256").size() == 256);
  CHECK(tally<std::int64_t>("i64[1000]", "unique:9000000000000000000").size() == 1000);
}

TEST_CASE("a skewed fill gives a tenth of its draws to one value in a thousand") {
  const auto counts = tally<std::int32_t>("i32[20000]", "skewed:1000");
  const auto hottest =
      std::ranges::max_element(counts, {}, [](auto count) { return count.second; });
  CHECK(hottest->second == doctest::Approx(2000).epsilon(0.1));
  CHECK(hottest->first != 0);
  CHECK(counts.rbegin()->first < 1000);
}

TEST_CASE("a mask is true with its probability") {
  CHECK(tally<std::uint8_t>("bool[20000]", "true:0.1").at(1) == doctest::Approx(2000).epsilon(0.1));
  CHECK(tally<std::uint8_t>("bool[100]", "true:0").at(0) == 100);
  CHECK(tally<std::uint8_t>("bool[100]", "true:1").at(1) == 100);
}

TEST_CASE("floats hold the whole numbers from -128 to 127") {
  const auto singles = tally<float>("f32[9000]");
  CHECK(singles.size() == 256);
  CHECK(singles.begin()->first == -128);
  CHECK(singles.rbegin()->first == 127);
  const auto halves = tally<std::uint16_t>("f16[9000]");
  CHECK(halves.size() == 256);
  CHECK(halves.contains(0x3c00));           // 1
  CHECK(halves.rbegin()->first == 0xd800);  // -128
}

}  // namespace
}  // namespace ixjit::tools
