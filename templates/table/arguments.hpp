#pragma once

#include <ixjit/internal/table.hpp>
#include <ixjit/operations.hpp>
#include <span>
#include <string_view>
#include <vector>

namespace ixjit {

/// The arguments of one call through the table, as the C++ operations take them.
/// Its errors name the operation and the parameter.
class NamedArguments {
 public:
  NamedArguments(const Operation& operation, std::span<const Argument> arguments);

  const Argument& operator[](std::string_view name) const;

  Expr tensor(std::string_view name) const;
  std::vector<Expr> tensors(std::string_view name) const;

  /// A list of numbers takes the dtype of the parameter `beside`, if that is a tensor.
  Operand operand(std::string_view name, std::string_view beside = {}) const;
  /// The same for arithmetic: see `to_term`.
  Operand term(std::string_view name, std::string_view beside) const;
  Operand values() const { return operand("values", "x"); }

  DType dtype(std::string_view name) const;
  std::vector<bool> flags(std::string_view name) const;
  PadMode pad_mode() const;
  IndexMode index_mode() const;
  Reduce reduce() const;
  Side side() const;
  bool flag(std::string_view name, bool otherwise = false) const;

  /// Each holds the defaults for the keywords that the operation lacks.
  SliceOptions slice_options() const;
  GatherOptions gather_options() const;
  ScatterOptions scatter_options() const;

 private:
  const Argument* find(std::string_view name) const;
  bool to_flag(std::string_view name, const Argument& argument) const;
  std::size_t choice(std::string_view name, List<std::string_view> choices) const;

  const Operation& operation_;
  std::span<const Argument> arguments_;
};

/// A number as it is, and anything else as a tensor. A list takes a tensor's dtype from `beside`.
Operand to_operand(std::string_view operation, std::string_view name, const Argument& argument,
                   const Argument& beside);

/// The same for arithmetic, where each number of a list must be of a kind that mixes with `beside`.
Operand to_term(std::string_view operation, std::string_view name, const Argument& argument,
                const Argument& beside);

}  // namespace ixjit
