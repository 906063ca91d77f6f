#include "runtime/text/text.hpp"

#include <algorithm>
#include <ixjit/internal/calls.hpp>
#include <ixjit/internal/expressions.hpp>
#include <ixjit/internal/table.hpp>

namespace ixjit {

Argument internal::call_with_integers_first(const Operation& operation, List<Argument> positional,
                                            List<Keyword> keywords) {
  constexpr std::string_view name = "integers_first";
  std::vector<Keyword> completed(keywords.begin(), keywords.end());
  if (std::ranges::count(operation.parameters, name, &Parameter::name) >
      std::ranges::count(keywords, name, &Keyword::first)) {
    completed.emplace_back(name, true);
  }
  return call(operation, positional, completed);
}

TextFunction parse_text(std::string_view source, bool integers_first, std::size_t numbers) {
  const Formula formula(source);
  const Caller caller = integers_first ? call_with_integers_first : call;
  std::vector<std::string> tensors = formula.operands();
  tensors.resize(tensors.size() - numbers);
  return {std::move(tensors), [formula, caller, numbers](std::span<const Expr> operands) {
            std::vector<Argument> arguments(operands.begin(), operands.end());
            for (std::size_t index = 0; index < numbers; ++index) {
              arguments.emplace_back(integer_scalar(passed_number(index)));
            }
            return formula.evaluate(arguments, caller);
          }};
}

}  // namespace ixjit
