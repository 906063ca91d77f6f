#include "base/dtype.hpp"

#include <array>
#include <string>

#include "base/fail.hpp"

namespace ixjit {
namespace {

struct DTypeFacts {
  std::string_view name;
  std::string_view numpy_name;
  std::int64_t size;
};

constexpr std::array<DTypeFacts, 17> dtype_facts{{
    {"bool", "bool", 1},
    {"i8", "int8", 1},
    {"i16", "int16", 2},
    {"i32", "int32", 4},
    {"i64", "int64", 8},
    {"u8", "uint8", 1},
    {"u16", "uint16", 2},
    {"u32", "uint32", 4},
    {"u64", "uint64", 8},
    {"f16", "float16", 2},
    {"bf16", "bfloat16", 2},
    {"f32", "float32", 4},
    {"f64", "float64", 8},
    {"c64", "complex64", 8},
    {"c128", "complex128", 16},
    {"f8e4m3fn", "float8_e4m3fn", 1},
    {"f8e5m2", "float8_e5m2", 1},
}};

const DTypeFacts& facts_of(DType dtype) {
  if (!is_valid(dtype)) fail(ErrorKind::type, "{} is not a dtype", static_cast<int>(dtype));
  return dtype_facts[static_cast<std::size_t>(dtype)];
}

}  // namespace

std::int64_t size_of(DType dtype) { return facts_of(dtype).size; }

std::string_view name_of(DType dtype) { return facts_of(dtype).name; }

DType parse_dtype(std::string_view name) {
  std::string known;
  for (std::size_t k = 0; k < dtype_facts.size(); ++k) {
    if (name == dtype_facts[k].name || name == dtype_facts[k].numpy_name) {
      return static_cast<DType>(k);
    }
    known += fmt::format("{}{}", k == 0 ? "" : ", ", dtype_facts[k].name);
  }
  fail(ErrorKind::type, "'{}' is not a dtype; the dtypes are {}", name, known);
}

DType opaque_dtype(std::int64_t bytes) {
  for (const DType dtype : {DType::u8, DType::u16, DType::u32, DType::u64}) {
    if (size_of(dtype) == bytes) return dtype;
  }
  ensure(bytes == size_of(DType::c128), "an element of an unknown width");
  return DType::c128;
}

}  // namespace ixjit
