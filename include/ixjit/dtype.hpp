#pragma once

#include <cstdint>
#include <ixjit/export.hpp>
#include <string_view>

namespace ixjit {

/// The type of one element. The two 8-bit floats can be moved but not computed with.
enum class DType : std::uint8_t {
  boolean,
  i8,
  i16,
  i32,
  i64,
  u8,
  u16,
  u32,
  u64,
  f16,
  bf16,
  f32,
  f64,
  c64,
  c128,
  f8e4m3fn,
  f8e5m2,
};

/// The bytes that one element takes.
IXJIT_API std::int64_t size_of(DType dtype);

/// The spelling in the text form, such as "f32" or "bool".
IXJIT_API std::string_view name_of(DType dtype);

/// The dtype with that spelling, or with NumPy's ("float32"). Any other is a type error.
IXJIT_API DType parse_dtype(std::string_view name);

}  // namespace ixjit
