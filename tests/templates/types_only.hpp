#pragma once

// Traces text with no data and no back end, as `infer` does.

#include <array>
#include <ixjit/error.hpp>
#include <ixjit/internal/table.hpp>
#include <sstream>
#include <string>
#include <vector>

#include "templates/core/shape.hpp"
#include "templates/core/trace.hpp"

namespace ixjit::testing {

class TypesOnly : public Trace {
 public:
  /// One more input, of a type such as "f32[2,?]".
  Expr add(std::string_view type, std::string name = "x") {
    const TensorType parsed = parse_type(type);
    return input(count_++, parsed.dtype, parsed.shape, std::move(name));
  }

  std::optional<std::vector<Size>> read(const Expr& /*setting*/) override { return {}; }
  std::optional<Tally> tally(const Expr& /*counted*/) override { return {}; }

 private:
  std::size_t count_ = 0;
};

inline std::string spell_types(const Argument& result) {
  if (result.kind() == Argument::Kind::none) return "None";
  if (!result.is_sequence()) return type_name(result.tensor());
  std::string text;
  for (const Argument& item : result.items()) text += (text.empty() ? "" : " ") + spell_types(item);
  return text;
}

inline std::string spell_error(const Error& error) {
  constexpr std::array kinds{"IndexError", "ValueError", "TypeError", "MemoryError",
                             "RuntimeError"};
  return kinds.at(static_cast<std::size_t>(error.kind())) + std::string(": ") + error.what();
}

/// The results' types, or the error. `types` has one an operand, between spaces.
inline std::string inferred(std::string_view text, const std::string& types) {
  try {
    const Formula formula(text);
    TypesOnly trace;
    std::istringstream words(types);
    std::vector<Argument> operands;
    for (std::string type; words >> type;) {
      operands.emplace_back(trace.add(type, formula.operands().at(operands.size())));
    }
    return spell_types(formula.evaluate(operands));
  } catch (const Error& error) {
    return spell_error(error);
  }
}

struct TypeCase {
  const char* text;
  const char* operands;
  const char* expected;  ///< the types, or how the error starts
};

/// `actual`, cut to the length of `expected` if both are errors.
inline std::string opening_of(const std::string& actual, std::string_view expected) {
  return expected.find("Error") == std::string_view::npos ? actual
                                                          : actual.substr(0, expected.size());
}

}  // namespace ixjit::testing

#define CHECK_TYPE_CASES(...)                                                                  \
  for (const auto& [text, operands, expected] :                                                \
       std::vector<ixjit::testing::TypeCase> __VA_ARGS__) {                                    \
    const std::string source = text;                                                           \
    CAPTURE(source);                                                                           \
    CHECK_EQ(ixjit::testing::opening_of(ixjit::testing::inferred(source, operands), expected), \
             std::string(expected));                                                           \
  }
