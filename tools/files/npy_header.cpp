#include "tools/files/npy_header.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "tools/workload/refuse.hpp"

namespace ixjit::tools {
namespace {

struct NpyCode {
  std::string_view code;
  DType dtype;
};

constexpr std::array<NpyCode, 14> npy_codes{{
    {"b1", DType::boolean},
    {"i1", DType::i8},
    {"i2", DType::i16},
    {"i4", DType::i32},
    {"i8", DType::i64},
    {"u1", DType::u8},
    {"u2", DType::u16},
    {"u4", DType::u32},
    {"u8", DType::u64},
    {"f2", DType::f16},
    {"f4", DType::f32},
    {"f8", DType::f64},
    {"c8", DType::c64},
    {"c16", DType::c128},
}};

/// Reads the few Python literals that a header holds.
class LiteralReader {
 public:
  explicit LiteralReader(std::string_view text) : rest_(text), length_(text.size()) {}

  bool accept(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) expected(fmt::format("'{}'", token));
  }

  void expect_end() {
    skip_space();
    if (!rest_.empty()) expected("its end");
  }

  /// Calls `item` for each of a comma-separated list, up to `close`.
  template <class Item>
  void items(std::string_view close, const Item& item) {
    while (!accept(close)) {
      item();
      if (accept(close)) return;
      expect(",");
    }
  }

  std::string_view string() {
    constexpr std::size_t longest = 64;  // Keeps junk, and terminal controls, out of messages.
    if (!accept("'") && !accept("\"")) expected("a string");
    const char quote = *(rest_.data() - 1);
    const std::string_view text = rest_.substr(0, rest_.find(quote));
    const auto is_plain = [](char letter) { return letter >= ' ' && letter <= '~'; };
    if (text.size() == rest_.size() || text.size() > longest ||
        !std::ranges::all_of(text, is_plain)) {
      expected("a short string");
    }
    rest_.remove_prefix(text.size() + 1);
    return text;
  }

  bool flag() {
    if (accept("True")) return true;
    if (!accept("False")) expected("True or False");
    return false;
  }

  std::int64_t extent() {
    skip_space();
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc{} || value < 0) expected("an extent from 0 to 2^63-1");
    rest_.remove_prefix(end - rest_.data());
    accept("L");  // Python 2 wrote its long integers so.
    return value;
  }

 private:
  void skip_space() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  [[noreturn]] void expected(std::string_view what) const {
    refuse("its header is damaged: expected {} at column {}", what, length_ - rest_.size() + 1);
  }

  std::string_view rest_;
  std::size_t length_;
};

DType dtype_of_descr(std::string_view descr) {
  std::string_view code = descr;
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  const auto* const found = std::ranges::find(npy_codes, code, &NpyCode::code);
  if (found != npy_codes.end()) return found->dtype;

  std::string_view kind = "values of an unknown dtype";
  if (code.starts_with('O')) kind = "Python objects";
  if (code.starts_with('U') || code.starts_with('S')) kind = "strings";
  if (code.starts_with('M') || code.starts_with('m')) kind = "dates or times";
  if (code.starts_with('V')) kind = "raw bytes";
  if (code == "V2") kind = "raw bytes, which is how NumPy saves bfloat16; .safetensors can name it";
  if (code == "V1" || code == "f1") {
    kind = "raw bytes, which is how NumPy saves float8; .safetensors can say which it is";
  }
  if (code == "f12" || code == "f16" || code == "c24" || code == "c32") kind = "long doubles";
  refuse("it holds {} ('{}'); ixjit reads bool, integers, floats and complex numbers", kind, descr);
}

Dims fortran_strides(const Dims& shape) {
  Dims strides;
  std::int64_t stride = 1;
  for (const std::int64_t extent : shape) {
    strides.push_back(stride);
    stride *= std::max<std::int64_t>(extent, 1);
  }
  return strides;
}

}  // namespace

Stored parse_npy_header(std::string_view text) {
  LiteralReader reader(text);
  std::optional<std::string_view> descr;
  std::optional<bool> fortran_order;
  std::optional<std::string> extents;
  reader.expect("{");
  reader.items("}", [&] {
    const std::string_view key = reader.string();
    reader.expect(":");
    if (key == "descr") {
      if (reader.accept("[")) refuse("it holds a structured array; save each field by itself");
      descr = reader.string();
    } else if (key == "fortran_order") {
      fortran_order = reader.flag();
    } else if (key == "shape") {
      extents.emplace();
      reader.expect("(");
      reader.items(")", [&] { *extents += fmt::format("{},", reader.extent()); });
    } else {
      refuse("its header is damaged: it has the unknown key '{}'", key);
    }
  });
  reader.expect_end();
  if (!descr || !fortran_order || !extents) {
    refuse("its header is damaged: it lacks one of 'descr', 'fortran_order' and 'shape'");
  }

  // By way of its spelling, so that the library holds the type to its limits.
  Stored header{parse_type(fmt::format("{}[{}]", name_of(dtype_of_descr(*descr)), *extents)),
                descr->starts_with('>')};
  if (*fortran_order) header.type.strides = fortran_strides(header.type.shape);
  return header;
}

std::string spell_npy_header(const TensorType& type) {
  const auto* const found = std::ranges::find(npy_codes, type.dtype, &NpyCode::dtype);
  if (found == npy_codes.end()) {
    throw Error(
        ErrorKind::type,
        fmt::format("the .npy format has no name for {}; write a .safetensors file, or wrap the "
                    "result in astype(..., 'f32')",
                    name_of(type.dtype)));
  }
  std::string extents;
  for (const std::int64_t extent : type.shape) {
    extents += fmt::format("{}{}", extents.empty() ? "" : ", ", extent);
  }
  return fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                     size_of(type.dtype) == 1 ? '|' : '<', found->code, extents,
                     type.shape.size() == 1 ? "," : "");
}

}  // namespace ixjit::tools
