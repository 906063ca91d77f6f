#include "runtime/text/text.hpp"

#include <algorithm>
#include <ixjit/internal/table.hpp>

namespace ixjit {
namespace {

Argument call_with_integers_first(const Operation& operation, List<Argument> positional,
                                  List<Keyword> keywords) {
  constexpr std::string_view name = "integers_first";
  std::vector<Keyword> completed(keywords.begin(), keywords.end());
  if (std::ranges::count(operation.parameters, name, &Parameter::name) >
      std::ranges::count(keywords, name, &Keyword::first)) {
    completed.emplace_back(name, true);
  }
  return call(operation, positional, completed);
}

}  // namespace

TextFunction parse_text(std::string_view source, bool integers_first) {
  const Formula formula(source);
  const Caller caller = integers_first ? call_with_integers_first : call;
  return {formula.operands(), [formula, caller](std::span<const Expr> operands) {
            return formula.evaluate(std::vector<Argument>(operands.begin(), operands.end()),
                                    caller);
          }};
}

}  // namespace ixjit
