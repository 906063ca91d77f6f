// Which memory a kernel reaches. These use pages that are never touched, so they need the CPU.

#include <array>
#include <cstring>
#include <doctest/doctest.h>
#include <sys/mman.h>

#include "tests/support/judge.hpp"
#include "tests/support/target.hpp"

namespace support {
namespace {

using ixjit::Tensor;

constexpr Int past_32_bits = (Int{1} << 32) + (Int{1} << 16);

Bytes bytes_from(const std::string& text, const std::vector<Tensor>& inputs) {
  const Tensor result = targets()[0].runtime.jit(text)(inputs)[0];
  const auto* data = static_cast<const unsigned char*>(result.data());
  return {data, data + element_count(result.shape())};
}

}  // namespace

TEST_CASE("an operand of more than 2^32 elements") {
  if (!testing_cpu()) return;
  const auto pages = map_guarded_pages(past_32_bits);
  unsigned char* data = pages.get();
  const Int edge = Int{1} << 32;
  data[5] = 1;
  data[(Int{1} << 31) + 5] = 2;
  data[edge + 5] = 3;
  data[past_32_bits - 1] = 4;
  const Tensor flat(data, {DType::u8, {past_32_bits}});
  const Tensor rows(data, {DType::u8, {past_32_bits >> 3, 8}});
  const std::array<Int, 4> positions{edge + 5, -1, 5, (Int{1} << 31) + 5};
  const Tensor i(positions.data(), {DType::i64, {4}});
  const std::array<std::int32_t, 2> row_numbers{1 << 29, 1 << 28};
  const Tensor r(row_numbers.data(), {DType::i32, {2}});

  CHECK(bytes_from("x[5::2147483648]", {flat}) == Bytes{1, 2, 3});
  CHECK(bytes_from("x[4294967300:4294967303]", {flat}) == Bytes{0, 3, 0});
  CHECK(bytes_from("flip(x)[:2]", {flat}) == Bytes{4, 0});
  CHECK(bytes_from("roll(x, 1)[:7]", {flat}) == Bytes{4, 0, 0, 0, 0, 0, 1});
  CHECK(bytes_from("x[i]", {flat, i}) == Bytes{3, 4, 1, 2});
  CHECK(bytes_from("take(x, i, mode='wrap')", {flat, i}) == Bytes{3, 4, 1, 2});
  CHECK(bytes_from("take(concat([x, x]), i)", {flat, i}) == Bytes{3, 4, 1, 2});
  CHECK(bytes_from("take(x[:, ::-1], i - 3)[::2]", {rows, i}) == Bytes{3, 1});
  CHECK(bytes_from("x[r, 4:6]", {rows, r}) == Bytes{0, 3, 0, 2});
  CHECK(bytes_from("x.T[5, ::268435456]", {rows}) == Bytes{1, 2, 3});

  targets()[0].runtime.jit("index_reduce(x, i, 10, axis=0, reduce='add')")({flat, i}, {flat});
  CHECK(Bytes{data[5], data[edge + 5], data[past_32_bits - 1]} == Bytes{11, 13, 14});
}

TEST_CASE("a roll of more than 2^62 elements") {
  if (!testing_cpu()) return;
  const Bytes row{0, 1, 2, 3, 4, 5, 6};
  const Tensor x(row.data(), {DType::u8, {Int{1} << 60, 7}, {0, 1}});
  const std::array<Int, 3> positions{-1, 0, 3};
  const Tensor i(positions.data(), {DType::i64, {3}});
  CHECK(bytes_from("take(roll(x, 1), i)", {x, i}) == Bytes{5, 6, 2});
}

TEST_CASE("an in-place scatter touches only what it updates") {
  if (!testing_cpu()) return;
  // Row 1 of a table is one page, and the only one that can be read or written.
  const Int row = whole_pages(1) / Int{sizeof(float)};
  const Int rows = 1 << 16;
  const auto pages = map_guarded_pages(rows * whole_pages(1));
  auto* data = reinterpret_cast<float*>(pages.get());
  REQUIRE(mprotect(data, rows * whole_pages(1), PROT_NONE) == 0);
  REQUIRE(mprotect(data + row, whole_pages(1), PROT_READ | PROT_WRITE) == 0);
  const std::array<Int, 3> ones{1, 1, 1};
  const Tensor i(ones.data(), {DType::i64, {3}});

  // The halves of a cache lie interleaved. Both hold 2, and the even one is updated.
  const Tensor x(data, {DType::f32, {rows, row / 2}, {row, 2}});
  const Tensor other(data + 1, x.type());
  const std::vector<std::pair<std::string, float>> scatters{
      {"index_reduce(x, i, 5, axis=0)", 5},
      {"index_reduce(x, i, 5, axis=0, reduce='add')", 17},
      {"index_reduce(x, i, 5, axis=0, reduce='mul')", 250},
      {"index_reduce(x, i, 6, axis=0, reduce='mean')", 5},
      {"index_reduce(x, i, 5, axis=0, reduce='amax')", 5},
      {"index_reduce(x, i, 5, axis=0, reduce='amin', include_self=False)", 5},
      {"index_reduce(x, i, 5, axis=0, reduce='add', include_self=False)", 15},
      {"index_reduce(x, i, x[i], axis=0, reduce='add')", 8},
      {"index_reduce(x, i, other[i] + 1, axis=0)", 3},
      {"put_along_axis(x, i[:, None], 7, axis=0)", 7},
      {"scatter_nd(x, i[:, None], 7)", 7},
      {"update(x, s_[1], x[1, ::-1] + other[1])", 4},
      {"update(x, arange(x.shape[0]) == 1, x[1] * 3)", 6},
  };
  for (const auto& scatter : scatters) {
    INFO(scatter.first);
    std::fill_n(data + row, row, 2.0F);
    targets()[0].runtime.jit("lambda x, i, other: " + scatter.first)({x, i, other}, {x});
    std::vector<float> expected(row, 2.0F);
    for (Int k = 0; k < row; k += 2) expected[k] = scatter.second;
    CHECK(std::equal(expected.begin(), expected.end(), data + row));
  }
}

}  // namespace support
