#pragma once

// The operations by name. The text form and Python both read this one table. Not installed.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <ixjit/expr.hpp>
#include <ixjit/list.hpp>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ixjit {
inline namespace internal {

/// One parameter of an Operation.
struct Parameter {
  /// What it takes, for type stubs and for bindings that convert their own objects.
  enum class Role : std::uint8_t {
    tensor,   ///< a tensor
    tensors,  ///< a list of tensors, or for some operations one tensor
    operand,  ///< a tensor or a number
    index,    ///< an integer tensor, or numbers that stand for one
    setting,  ///< see Setting
    key,      ///< see Key
    dtype,    ///< the name of a dtype
    choice,   ///< one of a few strings
    flag,     ///< a bool
    flags,    ///< a list of them
  };

  std::string_view name;
  Role role;
  std::optional<Argument> default_value = {};
  bool keyword_only = false;
};

/// A named argument.
using Keyword = std::pair<std::string, Argument>;

/// An operation, as Python calls it.
struct Operation {
  std::string_view name;
  std::vector<Parameter> parameters;
  std::string_view summary;  ///< what it does, in a sentence or two
  std::string_view example;  ///< in the text form; `x` is the 2 by 3 `f32` tensor of 0 to 5

  /// Runs it on one argument a parameter, in order.
  Argument (*apply)(std::span<const Argument> arguments);
};

/// Every public operation.
IXJIT_API std::span<const Operation> operations();

/// The operation of that name, or null. One whose name starts with `_` is private.
IXJIT_API const Operation* find_operation(std::string_view name);

/// Matches arguments to parameters by Python's rules, then applies the operation.
IXJIT_API Argument call(const Operation& operation, List<Argument> positional,
                        List<Keyword> keywords = {});

/// The same, with `integers_first` true where the operation takes it and it is left unsaid.
IXJIT_API Argument call_with_integers_first(const Operation& operation, List<Argument> positional,
                                            List<Keyword> keywords);

/// Applies an operator by its Python spelling, such as "//", to one operand or two.
/// It gives a tensor: arithmetic between plain numbers is the caller's.
IXJIT_API Argument call_operator(std::string_view symbol, List<Argument> operands);

/// Stands in for `call`, so that a binding can check arguments or fill in defaults of its own.
using Caller =
    std::function<Argument(const Operation&, List<Argument> positional, List<Keyword> keywords)>;

/// Parsed text of the text form, for bindings whose operands are not all tensors.
class IXJIT_API Formula {
 public:
  struct Program;

  /// A value error, which points at its column, for bad syntax or an unknown operation.
  explicit Formula(std::string_view text);

  /// In order of first appearance, or as an opening `lambda` lists them.
  const std::vector<std::string>& operands() const;

  /// Each call, and each subscript of a tensor as a `getitem`, goes through `caller`.
  Argument evaluate(List<Argument> operands, const Caller& caller = call) const;

 private:
  std::shared_ptr<const Program> program_;
};

}  // namespace internal
}  // namespace ixjit
