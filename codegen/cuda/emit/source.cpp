#include "codegen/cuda/emit/source.hpp"

#include <algorithm>
#include <limits>

namespace ixjit::cuda {

void Source::lines(std::string_view text) {
  if (text.starts_with('\n')) text.remove_prefix(1);
  while (!text.empty()) {
    const std::size_t length = std::min(text.find('\n'), text.size());
    if (length > 0) text_.append(2 * scopes_.size(), ' ').append(text.substr(0, length));
    text_ += '\n';
    text.remove_prefix(std::min(length + 1, text.size()));
  }
}

Text Source::let(std::string_view type, const Text& expression) {
  std::string meaning = fmt::format("{} {}", type, expression);
  for (const auto& scope : scopes_) {
    if (const auto known = scope.find(meaning); known != scope.end()) return known->second;
  }
  Text name = fmt::format("v{}", names_++);
  line("{} const {} = {};", type, name, expression);
  scopes_.back().emplace(std::move(meaning), name);
  return name;
}

Text Source::variable(std::string_view type, const Text& initial) {
  Text name = fmt::format("v{}", names_++);
  line("{} {} = {};", type, name, initial);
  return name;
}

void Source::name(std::string_view type, std::string_view name, const Number& number) {
  line("const {} {} = {};", type, name, text_of(number));
}

void Source::name(std::string_view element_type, std::string_view name, const Address& address) {
  line("{0}* const {1} = global<{0}>({2});", element_type, name, text_of(address));
}

void Source::open(std::string_view head) {
  line("{} {{", head);
  scopes_.emplace_back();
}

void Source::close() {
  scopes_.pop_back();
  lines("}");
}

Text text_of(const Number& number) {
  if (!number.baked()) return fmt::format("a.n[{}]", number.slot);
  if (number == std::numeric_limits<std::int64_t>::min()) return "i64(1ull << 63)";
  return std::to_string(number);
}

Text text_of(const Address& address) { return fmt::format("a.p[{}]", address.slot); }

std::string_view type_of(DType dtype) {
  return dtype == DType::boolean || is_float8(dtype) ? "u8" : name_of(dtype);
}

}  // namespace ixjit::cuda
