// How types and devices are written, in messages and on the command line.

#include <charconv>
#include <optional>

#include "base/fail.hpp"
#include "base/tensor_type.hpp"

namespace ixjit {
namespace {

std::string_view trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t") - first + 1);
}

template <class Integer>
std::optional<Integer> whole_integer(std::string_view text) {
  Integer value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

/// Takes a bracketed list off the front of `text`. Extents may be `?` but not negative.
std::optional<Dims> take_dims(std::string_view& text, std::string_view brackets, bool are_extents) {
  const std::size_t close = text.find(brackets[1]);
  if (!text.starts_with(brackets[0]) || close == std::string_view::npos) return std::nullopt;
  std::string_view items = trimmed(text.substr(1, close - 1));
  text = trimmed(text.substr(close + 1));

  Dims dims;
  while (!items.empty()) {
    const std::size_t comma = items.find(',');
    const std::string_view item = trimmed(items.substr(0, comma));
    items = comma == std::string_view::npos ? "" : items.substr(comma + 1);
    const std::optional<std::int64_t> value = whole_integer<std::int64_t>(item);
    if (are_extents && item == "?") {
      dims.push_back(unknown);
    } else if (is_name(item)) {
      dims.push_back(named_extent(item));
    } else if (value && (*value >= 0 || !are_extents)) {
      dims.push_back(*value);
    } else {
      return std::nullopt;
    }
  }
  return dims;
}

std::string joined(const Dims& dims, bool are_extents) {
  std::string text;
  for (const std::int64_t value : dims) {
    if (!text.empty()) text += ',';
    if (is_named(value)) {
      text += extent_name(value);
    } else {
      text += are_extents && value == unknown ? "?" : std::to_string(value);
    }
  }
  return text;
}

}  // namespace

std::string to_string(const Dims& shape) { return '[' + joined(shape, true) + ']'; }

std::string to_string(const TensorType& type) {
  std::string text = std::string(name_of(type.dtype)) + to_string(type.shape);
  if (type != TensorType{type.dtype, type.shape}) text += '{' + joined(type.strides, false) + '}';
  return text;
}

std::string to_string(Device device) {
  return device.kind == Device::Kind::cpu ? "cpu" : fmt::format("cuda:{}", device.index);
}

TensorType parse_type(std::string_view text) {
  const std::size_t open = std::min(text.find('['), text.size());
  std::string_view rest = text.substr(open);
  const std::optional<Dims> shape = take_dims(rest, "[]", true);
  const std::optional<Dims> strides = rest.empty() ? Dims{} : take_dims(rest, "{}", false);
  if (!shape || !strides || !rest.empty()) {
    fail(ErrorKind::value, "'{}' is not a type; write f32[8,64], or f32[8,64]{{1,8}} with strides",
         text);
  }
  TensorType type{parse_dtype(trimmed(text.substr(0, open))), *shape, *strides};
  validate(type, "the type", /*may_be_unknown=*/true);
  return type;
}

Device parse_device(std::string_view text) {
  if (text == "cpu") return Device::cpu();
  if (text == "cuda") return Device::cuda();
  constexpr std::string_view numbered = "cuda:";
  if (text.starts_with(numbered)) {
    const std::optional<int> index = whole_integer<int>(text.substr(numbered.size()));
    if (index && *index >= 0) return Device::cuda(*index);
  }
  fail(ErrorKind::value, "'{}' is not a device; write cpu, cuda or cuda:N", text);
}

}  // namespace ixjit
