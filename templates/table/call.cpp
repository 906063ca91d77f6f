// Calls by name and by symbol, with Python's rules.

#include <algorithm>
#include <array>
#include <ixjit/internal/table.hpp>

#include "base/fail.hpp"
#include "templates/core/constant.hpp"
#include "templates/table/arguments.hpp"

namespace ixjit {
namespace {

std::string signature_of(const Operation& operation) {
  std::string text;
  bool is_past_star = false;
  for (const Parameter& parameter : operation.parameters) {
    if (!text.empty()) text += ", ";
    if (parameter.keyword_only && !is_past_star) text += "*, ";
    is_past_star = parameter.keyword_only;
    text += parameter.name;
    if (parameter.default_value) text += "=...";
  }
  return fmt::format("{}({})", operation.name, text);
}

[[noreturn]] void refuse_call(const Operation& operation, const std::string& why) {
  fail(ErrorKind::type, "{}: {}; it is called as {}", operation.name, why, signature_of(operation));
}

struct BinaryOperator {
  std::string_view symbol;
  Expr (*apply)(const Operand&, const Operand&);
};

// clang-format off
constexpr std::array<BinaryOperator, 18> binary_operators{{
    {"+", operator+},   {"-", operator-},   {"*", operator*}, {"/", operator/},
    {"//", floor_divide}, {"%", operator%}, {"&", operator&}, {"|", operator|},
    {"==", operator==}, {"!=", operator!=}, {"<", operator<}, {"<=", operator<=},
    {">", operator>},   {">=", operator>=}, {"^", operator^}, {"**", power},
    {"<<", operator<<}, {">>", operator>>}}};
// clang-format on

}  // namespace

Argument internal::call(const Operation& operation, List<Argument> positional,
                        List<Keyword> keywords) {
  const std::vector<Parameter>& parameters = operation.parameters;
  const auto places =
      static_cast<std::size_t>(std::ranges::count(parameters, false, &Parameter::keyword_only));
  if (positional.size() > places) {
    refuse_call(operation, fmt::format("takes at most {} arguments by position, not {}", places,
                                       positional.size()));
  }
  std::vector<const Argument*> given(parameters.size());
  for (std::size_t k = 0; k < positional.size(); ++k) given[k] = &positional[k];
  for (const auto& [name, value] : keywords) {
    const auto found = std::ranges::find(parameters, name, &Parameter::name);
    if (found == parameters.end()) {
      refuse_call(operation, fmt::format("has no parameter '{}'", name));
    }
    const Argument*& place = given[static_cast<std::size_t>(found - parameters.begin())];
    if (place != nullptr) refuse_call(operation, fmt::format("'{}' is given twice", name));
    place = &value;
  }

  std::vector<Argument> arguments;
  arguments.reserve(parameters.size());
  for (std::size_t k = 0; k < parameters.size(); ++k) {
    const std::optional<Argument>& otherwise = parameters[k].default_value;
    if (given[k] != nullptr) {
      arguments.push_back(*given[k]);
    } else if (otherwise) {
      arguments.push_back(*otherwise);
    } else {
      refuse_call(operation, fmt::format("'{}' is missing", parameters[k].name));
    }
  }
  return operation.apply(arguments);
}

Argument internal::call_operator(std::string_view symbol, List<Argument> operands) {
  if (operands.size() == 1 && (symbol == "-" || symbol == "~" || symbol == "+")) {
    const Expr x = to_tensor(symbol, "the operand", operands[0]);
    if (symbol == "+") return copy(x);
    return symbol == "-" ? -x : ~x;
  }
  const auto* found = std::ranges::find(binary_operators, symbol, &BinaryOperator::symbol);
  if (operands.size() != 2 || found == binary_operators.end()) {
    fail(ErrorKind::type,
         "tensors have no operator {}; they have + - * / // % ** & | ^ ~ << >> and the comparisons",
         symbol);
  }
  const bool compares = symbol == "<" || symbol == ">" || symbol.ends_with('=');
  const auto read = compares ? to_operand : to_term;
  const Operand a = read(symbol, "the left operand", operands[0], operands[1]);
  return found->apply(a, read(symbol, "the right operand", operands[1], operands[0]));
}

}  // namespace ixjit
