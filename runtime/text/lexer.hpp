#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace ixjit::text {

struct Token {
  enum class Kind : std::uint8_t { name, number, string, symbol, end };

  Kind kind = Kind::end;
  std::string_view spelling;  ///< a part of the text; a string's has its quotes

  bool is(std::string_view symbol_or_name) const { return spelling == symbol_or_name; }
};

/// Cuts text into Python's tokens, one at a time. A copy looks ahead.
class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) {}

  Token next();

  /// A value error that quotes the text and points at the column of `token`.
  [[noreturn]] void refuse(const Token& token, std::string_view why) const;

 private:
  char peek(std::size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }
  void skip_blanks();
  void skip_number();
  void skip_string();
  void skip_symbol();

  std::string_view text_;
  std::size_t at_ = 0;
};

}  // namespace ixjit::text
