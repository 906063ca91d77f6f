#include "runtime/overlap/footprint.hpp"

#include <algorithm>
#include <doctest/doctest.h>
#include <random>
#include <set>
#include <vector>

using namespace ixjit;

namespace {

/// Each byte of each element, by brute force.
std::vector<std::int64_t> bytes_touched(const TensorType& type, std::int64_t address) {
  std::vector<std::int64_t> bytes;
  for (std::int64_t byte = 0; byte < size_of(type.dtype); ++byte) bytes.push_back(address + byte);
  for (std::size_t axis = 0; axis < type.shape.size(); ++axis) {
    std::vector<std::int64_t> more;
    for (std::int64_t step = 0; step < type.shape[axis]; ++step) {
      for (const std::int64_t byte : bytes) {
        more.push_back(byte + step * type.strides[axis] * size_of(type.dtype));
      }
    }
    bytes = more;
  }
  return bytes;
}

TensorType random_layout(std::mt19937& random) {
  const auto below = [&](unsigned bound) { return static_cast<std::int64_t>(random() % bound); };
  TensorType type{std::array{DType::u8, DType::i16, DType::f32}[random() % 3]};
  for (std::int64_t rank = below(4); rank > 0; --rank) {
    type.shape.push_back(below(20) == 0 ? 0 : 1 + below(4));
    type.strides.push_back(below(25) - 12);
  }
  return type;
}

const void* address_of(std::int64_t number) {
  return reinterpret_cast<const void*>(number);  // NOLINT(performance-no-int-to-ptr): never read
}

}  // namespace

TEST_CASE("overlap between small layouts is decided exactly") {
  std::mt19937 random(1);
  int overlapping = 0;
  for (int trial = 0; trial < 10000; ++trial) {
    const TensorType a = random_layout(random);
    const TensorType b = random_layout(random);
    const std::int64_t a_at = 4096;
    const auto b_at = static_cast<std::int64_t>(4066 + random() % 60);
    CAPTURE(trial);
    const std::vector<std::int64_t> listed = bytes_touched(a, a_at);
    const std::set<std::int64_t> distinct(listed.begin(), listed.end());
    const bool shared = std::ranges::any_of(
        bytes_touched(b, b_at), [&](std::int64_t byte) { return distinct.contains(byte); });
    overlapping += shared ? 1 : 0;
    REQUIRE(may_overlap(footprint_of(a), address_of(a_at), footprint_of(b), address_of(b_at)) ==
            shared);
    REQUIRE(may_overlap_itself(a) == (distinct.size() != listed.size()));
  }
  CHECK(overlapping > 1000);
  CHECK(overlapping < 9000);
}

TEST_CASE("large interleaved views are proved apart") {
  const auto meet = [](const TensorType& a, const TensorType& b, std::int64_t elements_apart) {
    return may_overlap(footprint_of(a), address_of(1 << 20), footprint_of(b),
                       address_of((1 << 20) + 4 * elements_apart));
  };
  const TensorType half{DType::f32, {100000, 16, 128}, {2 * 16 * 128, 128, 1}};
  CHECK(!meet(half, half, 16 * 128));
  CHECK(meet(half, half, 16 * 128 - 1));
  const TensorType evens{DType::f32, {1000000000}, {2}};
  const TensorType sixths{DType::f32, {1000000000}, {6}};
  CHECK(!meet(evens, sixths, 1));
  CHECK(meet(evens, sixths, 1000));
}
