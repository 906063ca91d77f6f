#include "runtime/text/literals.hpp"

#include <algorithm>
#include <charconv>
#include <optional>

#include "runtime/text/lexer.hpp"

namespace ixjit {
namespace {

std::optional<std::int64_t> integer_of(const text::Token& token) {
  if (token.kind != text::Token::Kind::number) return std::nullopt;
  std::int64_t value = 0;
  const char* end = token.spelling.data() + token.spelling.size();
  const auto [stop, error] = std::from_chars(token.spelling.data(), end, value);
  return stop == end && error == std::errc() ? std::optional(value) : std::nullopt;
}

}  // namespace

OpenText open_literals(std::string_view source, std::span<const std::string> operands) {
  std::string prefix = "literal";
  const auto clashes = [&](const std::string& operand) { return operand.starts_with(prefix); };
  while (std::ranges::any_of(operands, clashes)) prefix += '_';

  text::Lexer lexer(source);
  text::Token token = lexer.next();
  if (token.is("lambda")) {
    while (!token.is(":")) token = lexer.next();
    token = lexer.next();
  }
  OpenText open;
  std::vector<std::string> names(operands.begin(), operands.end());
  std::string body;
  for (; token.kind != text::Token::Kind::end; token = lexer.next()) {
    body += ' ';
    if (const std::optional<std::int64_t> value = integer_of(token)) {
      body += names.emplace_back(prefix + std::to_string(open.literals.size()));
      open.literals.push_back(*value);
    } else {
      body += token.spelling;
    }
  }
  open.text = "lambda";
  for (const std::string& name : names) open.text += (&name == names.data() ? " " : ", ") + name;
  open.text += ':' + body;
  return open;
}

}  // namespace ixjit
