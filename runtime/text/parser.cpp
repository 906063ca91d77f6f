// Python's expression grammar, by precedence climbing.

#include <algorithm>
#include <limits>
#include <unordered_map>
#include <utility>

#include "base/deep_stack.hpp"
#include "base/fail.hpp"
#include "base/limits.hpp"
#include "runtime/text/lexer.hpp"
#include "runtime/text/program.hpp"

namespace ixjit::text {
namespace {

constexpr int comparison_level = 1;

bool is_one_of(const Token& token, List<std::string_view> spellings) {
  return std::ranges::find(spellings, token.spelling) != spellings.end();
}

/// How tightly a binary operator binds; 0 for any other token. `**` is apart, above the unary ones.
int level_of(const Token& token) {
  if (token.kind != Token::Kind::symbol) return 0;
  if (is_one_of(token, {"<", "<=", ">", ">=", "==", "!="})) return comparison_level;
  if (token.is("|")) return 2;
  if (token.is("^")) return 3;
  if (token.is("&")) return 4;
  if (is_one_of(token, {"<<", ">>"})) return 5;
  if (is_one_of(token, {"+", "-"})) return 6;
  return is_one_of(token, {"*", "/", "//", "%"}) ? 7 : 0;
}

/// What to write in place of a keyword of Python's that the text form lacks, or nothing.
std::string_view advice_on(const Token& token) {
  if (is_one_of(token, {"and", "or", "not"})) return "write & | ~ for and, or, not";
  if (is_one_of(token, {"if", "else"})) return "write where(m, a, b) for a choice";
  if (token.is("lambda")) return "a lambda can only open the text";
  return is_one_of(token, {"for", "in", "is"}) ? "the text form has no for, in or is" : "";
}

class Parser {
 public:
  explicit Parser(std::string_view text) : lexer_(text), token_(lexer_.next()) {}

  Formula::Program parse() {
    if (accept("lambda")) parameters();
    bare_tuple("", &Parser::expression);
    if (token_.kind != Token::Kind::end) unexpected("an operator or the end");
    return std::move(program_);
  }

 private:
  Token advance() { return std::exchange(token_, lexer_.next()); }
  Token look_ahead() const { return Lexer(lexer_).next(); }
  void emit(ProgramStep step) { program_.steps.push_back(std::move(step)); }

  bool accept(std::string_view spelling) {
    if (!token_.is(spelling)) return false;
    advance();
    return true;
  }

  void expect(std::string_view symbol) {
    if (!accept(symbol)) unexpected(fmt::format("'{}'", symbol));
  }

  [[noreturn]] void unexpected(std::string_view wanted) const {
    if (!advice_on(token_).empty()) lexer_.refuse(token_, advice_on(token_));
    lexer_.refuse(token_,
                  fmt::format("expected {}{}", wanted,
                              token_.kind == Token::Kind::end ? ", but the text ends" : ""));
  }

  /// Every recursion passes through here, so the stack is bounded.
  template <class Parse>
  void nested(const Token& opening, Parse parse_inside) {
    if (++depth_ > max_text_depth) {
      lexer_.refuse(opening, fmt::format("nesting is past the limit of {} deep", max_text_depth));
    }
    parse_inside();
    --depth_;
  }

  void parameters() {
    while (!accept(":")) {
      if (token_.kind != Token::Kind::name || !advice_on(token_).empty() ||
          is_one_of(token_, {"True", "False", "None"})) {
        unexpected("an operand's name or ':'");
      }
      if (operands_.contains(token_.spelling)) {
        lexer_.refuse(token_, "this operand is listed twice");
      }
      add_operand(advance());
      if (!token_.is(":")) expect(",");
    }
    operands_are_listed_ = true;
  }

  void add_operand(const Token& name) {
    if (operands_.size() == max_operands) {
      lexer_.refuse(name, fmt::format("operands are past the limit of {}", max_operands));
    }
    operands_.emplace(name.spelling, operands_.size());
    program_.operands.emplace_back(name.spelling);
  }

  /// Items between commas, up to `close`, which is empty for the end of the text. Gives their
  /// count.
  std::size_t items(std::string_view close, void (Parser::*item)()) {
    std::size_t count = 0;
    for (bool has_more = true; has_more && !token_.is(close); has_more = accept(",")) {
      (this->*item)();
      ++count;
    }
    return count;
  }

  /// One item, which a comma makes the first of a tuple.
  void bare_tuple(std::string_view close, void (Parser::*item)()) {
    (this->*item)();
    if (accept(",")) emit(Collect{Argument::Kind::tuple, 1 + items(close, item)});
  }

  void expression() {
    if (token_.kind != Token::Kind::name || !look_ahead().is(":=")) return binary(comparison_level);
    const Token word = advance();
    if (!advice_on(word).empty() || is_one_of(word, {"True", "False", "None"})) {
      lexer_.refuse(word, "this word cannot name a value");
    }
    if (depth_ == 0) lexer_.refuse(token_, "a named value needs parentheses: (name := value)");
    advance();
    binary(comparison_level);
    emit(Name{named_.try_emplace(word.spelling, named_.size()).first->second});
  }

  void binary(int least_level) {
    unary();
    while (level_of(token_) >= least_level) {
      const Token symbol = advance();
      binary(level_of(symbol) + 1);
      emit(ApplyOperator{std::string(symbol.spelling), 2});
      if (level_of(symbol) == comparison_level && level_of(token_) == comparison_level) {
        lexer_.refuse(token_, "comparisons do not chain here; write (a < b) & (b < c)");
      }
    }
  }

  void unary() {
    const bool is_prefix = is_one_of(token_, {"-", "+", "~"});
    if (!is_prefix) postfix();
    if (!is_prefix && !token_.is("**")) return;
    const Token symbol = advance();
    nested(symbol, [&] { unary(); });
    emit(ApplyOperator{std::string(symbol.spelling), is_prefix ? 1U : 2U});
  }

  void postfix() {
    atom();
    while (is_one_of(token_, {"[", "."})) {
      if (accept(".")) {
        member();
      } else {
        key();
        emit(ApplySubscript{});
      }
    }
  }

  void key() {
    nested(advance(), [&] { bare_tuple("]", &Parser::key_item); });
    expect("]");
  }

  void key_item() {
    const auto bound = [&] {
      if (is_one_of(token_, {":", ",", "]"})) {
        emit(PushConstant{none});
      } else {
        expression();
      }
    };
    if (!token_.is(":")) {
      expression();
      if (!token_.is(":")) return;
    } else {
      bound();
    }
    advance();
    bound();
    accept(":") ? bound() : emit(PushConstant{none});
    emit(Collect{Argument::Kind::slice, 3});
  }

  void member() {
    if (is_one_of(token_, {"shape", "ndim", "dtype", "T"})) {
      emit(ReadAttribute{std::string(advance().spelling)});
    } else if (is_one_of(token_, {"reshape", "permute", "swapaxes", "astype"})) {
      const Token name = advance();
      CallOperation call =
          arguments(find_operation(name.is("permute") ? "transpose" : name.spelling));
      if (is_one_of(name, {"reshape", "permute"}) && call.positional > 1 && call.keywords.empty()) {
        emit(Collect{Argument::Kind::tuple, std::exchange(call.positional, 1)});
      }
      ++call.positional;
      emit(std::move(call));
    } else if (token_.is("transpose")) {
      lexer_.refuse(token_,
                    "NumPy's and PyTorch's transpose methods disagree; write permute or swapaxes");
    } else {
      unexpected("shape, ndim, dtype, T, reshape, permute, swapaxes or astype");
    }
  }

  CallOperation arguments(const Operation* operation) {
    CallOperation call{operation, 0};
    const Token opening = token_;
    expect("(");
    for (bool has_more = true; has_more && !token_.is(")"); has_more = accept(",")) {
      if (token_.kind == Token::Kind::name && look_ahead().is("=")) {
        call.keywords.emplace_back(advance().spelling);
        advance();
      } else if (call.keywords.empty()) {
        ++call.positional;
      } else {
        unexpected("a keyword, since one came before");
      }
      nested(opening, [&] { expression(); });
    }
    expect(")");
    return call;
  }

  void atom() {
    const Token first = token_;
    if (first.kind == Token::Kind::name && advice_on(first).empty()) {
      name(advance());
    } else if (first.kind == Token::Kind::number) {
      const std::optional<PythonNumber> number = parse_number(advance().spelling);
      if (!number) lexer_.refuse(first, "this is not a number");
      emit(PushNumber{*number});
    } else if (first.kind == Token::Kind::string) {
      emit(PushConstant{std::string(advance().spelling.substr(1, first.spelling.size() - 2))});
    } else if (accept("...")) {
      emit(PushConstant{ellipsis});
    } else if (accept("[")) {
      nested(first, [&] { emit(Collect{Argument::Kind::list, items("]", &Parser::expression)}); });
      expect("]");
    } else if (accept("(")) {
      nested(first, [&] {
        token_.is(")") ? emit(Collect{Argument::Kind::tuple, 0})
                       : bare_tuple(")", &Parser::expression);
      });
      expect(")");
    } else {
      unexpected("a value");
    }
  }

  void name(const Token& word) {
    if (token_.is("(")) {
      emit(arguments(operation_named(word)));
    } else if (const auto named = named_.find(word.spelling); named != named_.end()) {
      emit(PushNamed{named->second});
    } else if (const auto found = operands_.find(word.spelling); found != operands_.end()) {
      emit(PushOperand{found->second});
    } else if (word.is("s_") && token_.is("[")) {
      key();
    } else if (word.is("None")) {
      emit(PushConstant{none});
    } else if (is_one_of(word, {"True", "False"})) {
      emit(PushNumber{word.is("True")});
    } else if (is_one_of(word, {"inf", "nan"})) {
      using Limits = std::numeric_limits<double>;
      emit(PushNumber{word.is("inf") ? Limits::infinity() : Limits::quiet_NaN()});
    } else if (operands_are_listed_) {
      lexer_.refuse(
          word, fmt::format("'{}' is not among the operands that the lambda lists", word.spelling));
    } else {
      emit(PushOperand{operands_.size()});
      add_operand(word);
    }
  }

  const Operation* operation_named(const Token& word) const {
    if (const Operation* operation = find_operation(word.spelling)) return operation;
    std::string names;
    for (const Operation& operation : operations()) {
      names += fmt::format("{}{}", names.empty() ? "" : ", ", operation.name);
    }
    lexer_.refuse(word, fmt::format("'{}' is not an operation; they are {}", word.spelling, names));
  }

  Lexer lexer_;
  Token token_;
  Formula::Program program_;
  std::unordered_map<std::string_view, std::size_t> operands_;
  std::unordered_map<std::string_view, std::size_t> named_;
  bool operands_are_listed_ = false;
  std::size_t depth_ = 0;
};

}  // namespace

Formula::Program parse_program(std::string_view text) {
  if (text.size() > max_text_bytes) {
    fail(ErrorKind::value, "the text has {} bytes; the limit is {}", text.size(), max_text_bytes);
  }
  return on_deep_stack([&] { return Parser(text).parse(); });
}

}  // namespace ixjit::text
