#include "templates/core/number.hpp"

#include <cmath>
#include <doctest/doctest.h>
#include <ixjit/error.hpp>
#include <limits>
#include <vector>

using namespace ixjit;

TEST_CASE("a number is rounded once, to nearest even") {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  struct Row {
    Scalar number;
    DType dtype;
    std::uint64_t bits;
  };
  const std::vector<Row> rows{
      {1, DType::f16, 0x3c00},
      {-0.0, DType::f16, 0x8000},
      {2049, DType::f16, 0x6800},
      {2051, DType::f16, 0x6802},
      {2049.0000001, DType::f16, 0x6801},  // by way of f32 it would be a tie
      {65519.9, DType::f16, 0x7bff},
      {65520, DType::f16, 0x7c00},
      {0x1p-24, DType::f16, 0x0001},
      {0x1p-25, DType::f16, 0x0000},
      {0x1.ffep-15, DType::f16, 0x0400},
      {std::nan(""), DType::f16, 0x7e00},
      {-1e300, DType::bf16, 0xff80},
      {(std::int64_t{257} << 54) + 1, DType::bf16, 0x5e81},  // by way of f64 it would be a tie
      {0.1, DType::f32, 0x3dcccccd},
      {Scalar::Huge{1e30}, DType::f32, 0x7149f2ca},
      {~std::uint64_t{0}, DType::f64, 0x43f0000000000000},
      {448, DType::f8e4m3fn, 0x7e},
      {464, DType::f8e4m3fn, 0x7e},
      {465, DType::f8e4m3fn, 0x7f},
      {-infinity, DType::f8e4m3fn, 0xff},
      {57344, DType::f8e5m2, 0x7b},
      {infinity, DType::f8e5m2, 0x7c},
      {Scalar::Complex{1, -2}, DType::c64, 0xc00000003f800000},
      {-128, DType::i8, 0x80},
      {2.0, DType::u8, 2},
      {true, DType::i32, 1},
      {~std::uint64_t{0}, DType::u64, ~std::uint64_t{0}},
  };
  for (const Row& row : rows) {
    CAPTURE(to_string(row.number));
    CHECK_EQ(to_bits("test", row.number, row.dtype).low.hint(),
             static_cast<std::int64_t>(row.bits));
  }
}

TEST_CASE("an integer dtype refuses what it cannot hold") {
  const std::vector<std::pair<Scalar, DType>> rows{
      {128, DType::i8},          {-1, DType::u64},     {2, DType::boolean},
      {0.5, DType::i32},         {0x1p63, DType::i64}, {Scalar::Huge{-0x1p63}, DType::i64},
      {std::nan(""), DType::u8},
  };
  for (const auto& row : rows) CHECK_THROWS_AS(to_bits("test", row.first, row.second), Error);
}
