#pragma once

#include <cstdint>
#include <ixjit/dtype.hpp>

namespace ixjit {

constexpr bool is_signed(DType t) { return t >= DType::i8 && t <= DType::i64; }
constexpr bool is_unsigned(DType t) { return t >= DType::u8 && t <= DType::u64; }
constexpr bool is_integer(DType t) { return is_signed(t) || is_unsigned(t); }
constexpr bool is_half(DType t) { return t == DType::f16 || t == DType::bf16; }
constexpr bool is_float(DType t) { return t >= DType::f16 && t <= DType::f64; }
constexpr bool is_complex(DType t) { return t == DType::c64 || t == DType::c128; }
constexpr bool is_float8(DType t) { return t == DType::f8e4m3fn || t == DType::f8e5m2; }
constexpr bool is_valid(DType t) { return t <= DType::f8e5m2; }

/// The dtype that stands for any `bytes` bytes that are only moved: 1, 2, 4, 8 or 16.
DType opaque_dtype(std::int64_t bytes);

/// The dtype of a complex number's two parts.
constexpr DType part_of(DType complex) { return complex == DType::c64 ? DType::f32 : DType::f64; }

/// One element of any dtype, as its little-endian bytes.
struct Bits {
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  friend bool operator==(const Bits&, const Bits&) = default;
};

}  // namespace ixjit
