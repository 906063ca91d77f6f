#include "runtime/text/lexer.hpp"

#include <algorithm>
#include <string>

#include "base/fail.hpp"

namespace ixjit::text {
namespace {

/// How much of a long line a message quotes on each side of the fault.
constexpr std::size_t quoted_bytes = 60;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool starts_name(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool continues_name(char c) { return starts_name(c) || is_digit(c); }

}  // namespace

Token Lexer::next() {
  skip_blanks();
  const std::size_t begin = at_;
  Token::Kind kind = Token::Kind::end;
  if (starts_name(peek())) {
    kind = Token::Kind::name;
    while (continues_name(peek())) ++at_;
  } else if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) {
    kind = Token::Kind::number;
    skip_number();
  } else if (peek() == '\'' || peek() == '"') {
    kind = Token::Kind::string;
    skip_string();
  } else if (at_ < text_.size()) {
    kind = Token::Kind::symbol;
    skip_symbol();
  }
  return {kind, text_.substr(begin, at_ - begin)};
}

void Lexer::skip_blanks() {
  while (true) {
    at_ = std::min(text_.find_first_not_of(" \t\r\n\f", at_), text_.size());
    if (peek() != '#' && (peek() != '\\' || peek(1) != '\n')) return;
    at_ = std::min(text_.find('\n', at_), text_.size());
  }
}

void Lexer::skip_number() {
  const bool is_hexadecimal = peek() == '0' && (peek(1) == 'x' || peek(1) == 'X');
  bool has_point = false;
  while (continues_name(peek()) || (peek() == '.' && !has_point)) {
    has_point = has_point || peek() == '.';
    const bool is_exponent = !is_hexadecimal && (peek() == 'e' || peek() == 'E');
    at_ += is_exponent && (peek(1) == '+' || peek(1) == '-') ? 2 : 1;
  }
}

void Lexer::skip_string() {
  const std::size_t end = text_.find_first_of(std::string{peek(), '\n', '\\'}, at_ + 1);
  if (end == std::string_view::npos || text_[end] != peek()) {
    const bool has_escape = end != std::string_view::npos && text_[end] == '\\';
    refuse({Token::Kind::string, text_.substr(at_, 1)},
           has_escape ? "a string here has no escapes" : "this string is never closed");
  }
  at_ = end + 1;
}

void Lexer::skip_symbol() {
  for (const std::string_view symbol :
       {"...", "**", "//", "<<", ">>", "<=", ">=", "==", "!=", ":="}) {
    if (!text_.substr(at_).starts_with(symbol)) continue;
    at_ += symbol.size();
    return;
  }
  if (std::string_view("()[],:.=+-*/%&|^~<>").find(peek()) == std::string_view::npos) {
    refuse({Token::Kind::symbol, text_.substr(at_, 1)}, "this character has no meaning here");
  }
  ++at_;
}

void Lexer::refuse(const Token& token, std::string_view why) const {
  const auto at = static_cast<std::size_t>(token.spelling.data() - text_.data());
  const std::string_view before = text_.substr(0, at);
  const std::size_t line_begin = before.rfind('\n') + 1;  // npos wraps to 0
  const std::size_t begin = std::max(line_begin, at - std::min(at, quoted_bytes));
  const std::size_t end = std::min(text_.find('\n', at), at + quoted_bytes);

  // Only printable ASCII is quoted, so that the caret lines up and the message is valid UTF-8.
  std::string quote(text_.substr(begin, end - begin));
  for (char& c : quote) {
    if (c < ' ' || c > '~') c = c == '\t' || c == '\r' ? ' ' : '?';
  }
  const auto line = std::ranges::count(before, '\n') + 1;
  fail(ErrorKind::value, "syntax error at {}column {}: {}\n  {}\n  {}^",
       line == 1 ? "" : fmt::format("line {}, ", line), at - line_begin + 1, why, quote,
       std::string(at - begin, ' '));
}

}  // namespace ixjit::text
