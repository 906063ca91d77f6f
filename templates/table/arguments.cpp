#include "templates/table/arguments.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "templates/core/constant.hpp"
#include "templates/core/number.hpp"

namespace ixjit {

Operand to_operand(std::string_view operation, std::string_view name, const Argument& argument,
                   const Argument& beside) {
  if (argument.kind() == Argument::Kind::number) return argument.number();
  if (beside.kind() != Argument::Kind::tensor) return to_tensor(operation, name, argument);
  return to_tensor(operation, name, argument, beside.tensor().dtype());
}

Operand to_term(std::string_view operation, std::string_view name, const Argument& argument,
                const Argument& beside) {
  if (argument.is_sequence() && beside.kind() == Argument::Kind::tensor) {
    for (std::vector<const Argument*> unvisited{&argument}; !unvisited.empty();) {
      const Argument& next = *unvisited.back();
      unvisited.pop_back();
      if (next.kind() == Argument::Kind::number) {
        require_kind(operation, next.number(), beside.tensor().dtype());
      } else if (next.is_sequence()) {
        for (const Argument& item : next.items()) unvisited.push_back(&item);
      }
    }
  }
  return to_operand(operation, name, argument, beside);
}

NamedArguments::NamedArguments(const Operation& operation, std::span<const Argument> arguments)
    : operation_(operation), arguments_(arguments) {
  if (arguments.size() == operation.parameters.size()) return;
  fail(ErrorKind::type, "{}: was applied to {} arguments, but has {} parameters", operation.name,
       arguments.size(), operation.parameters.size());
}

const Argument* NamedArguments::find(std::string_view name) const {
  for (std::size_t k = 0; k < arguments_.size(); ++k) {
    if (operation_.parameters[k].name == name) return &arguments_[k];
  }
  return nullptr;
}

const Argument& NamedArguments::operator[](std::string_view name) const {
  const Argument* found = find(name);
  ensure(found != nullptr, "an operation reads a parameter that it lacks");
  return *found;
}

Expr NamedArguments::tensor(std::string_view name) const {
  return to_tensor(operation_.name, name, (*this)[name]);
}

std::vector<Expr> NamedArguments::tensors(std::string_view name) const {
  const Argument& list = (*this)[name];
  if (!list.is_sequence()) {
    fail(ErrorKind::type, "{}: {} must be a list of tensors, not {}", operation_.name, name,
         describe(list));
  }
  // Numbers among tensors take their dtype.
  const auto first = std::ranges::find(list.items(), Argument::Kind::tensor, &Argument::kind);
  std::optional<DType> dtype;
  if (first != list.items().end()) dtype = first->tensor().dtype();
  std::vector<Expr> all;
  for (const Argument& item : list.items()) {
    all.push_back(to_tensor(operation_.name, name, item, dtype));
  }
  return all;
}

Operand NamedArguments::operand(std::string_view name, std::string_view beside) const {
  const Argument& argument = (*this)[name];
  return to_operand(operation_.name, name, argument, beside.empty() ? argument : (*this)[beside]);
}

Operand NamedArguments::term(std::string_view name, std::string_view beside) const {
  return to_term(operation_.name, name, (*this)[name], (*this)[beside]);
}

DType NamedArguments::dtype(std::string_view name) const {
  const Argument& argument = (*this)[name];
  if (argument.kind() != Argument::Kind::string) {
    fail(ErrorKind::type, "{}: {} must be the name of a dtype in quotes, such as 'f32', not {}",
         operation_.name, name, describe(argument));
  }
  try {
    return parse_dtype(argument.string());
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", operation_.name, error.what());
  }
}

bool NamedArguments::to_flag(std::string_view name, const Argument& argument) const {
  if (argument.kind() == Argument::Kind::number) {
    const std::int64_t value = integer_in(argument.number()).value_or(-1);
    if (value == 0 || value == 1) return value == 1;
  }
  fail(ErrorKind::value, "{}: {} takes True or False, not {}", operation_.name, name,
       describe(argument));
}

bool NamedArguments::flag(std::string_view name, bool otherwise) const {
  const Argument* found = find(name);
  return found == nullptr ? otherwise : to_flag(name, *found);
}

std::vector<bool> NamedArguments::flags(std::string_view name) const {
  const Argument& list = (*this)[name];
  if (list.kind() == Argument::Kind::none) return {};
  if (!list.is_sequence() || list.items().empty()) {
    fail(ErrorKind::value, "{}: {} must be None or a flag a piece, not {}", operation_.name, name,
         describe(list));
  }
  std::vector<bool> all;
  for (const Argument& item : list.items()) all.push_back(to_flag(name, item));
  return all;
}

std::size_t NamedArguments::choice(std::string_view name, List<std::string_view> choices) const {
  const Argument& argument = (*this)[name];
  std::string listed;
  for (std::size_t k = 0; k < choices.size(); ++k) {
    if (argument.kind() == Argument::Kind::string && argument.string() == choices[k]) return k;
    listed += fmt::format("{}'{}'", k == 0 ? "" : ", ", choices[k]);
  }
  fail(ErrorKind::value, "{}: {} is {}, but must be one of {}", operation_.name, name,
       describe(argument), listed);
}

PadMode NamedArguments::pad_mode() const {
  return static_cast<PadMode>(choice("mode", {"constant", "edge", "reflect", "symmetric", "wrap"}));
}

IndexMode NamedArguments::index_mode() const {
  return static_cast<IndexMode>(choice("mode", {"raise", "wrap", "clip", "skip"}));
}

SliceOptions NamedArguments::slice_options() const {
  const NamedArguments& in = *this;
  return {in["starts"], in["ends"], in["axes"], in["steps"], in["decrease_axes"]};
}

GatherOptions NamedArguments::gather_options() const {
  return {.mode = index_mode(),
          .fill = find("fill") == nullptr ? Operand(0) : operand("fill"),
          .broadcast = flag("broadcast", true),
          .integers_first = flag("integers_first", false)};
}

Reduce NamedArguments::reduce() const {
  const std::size_t chosen =
      choice("reduce", {"assign", "add", "mul", "mean", "amin", "amax", "multiply"});
  return chosen > static_cast<std::size_t>(Reduce::amax) ? Reduce::mul
                                                         : static_cast<Reduce>(chosen);
}

Side NamedArguments::side() const { return static_cast<Side>(choice("side", {"left", "right"})); }

ScatterOptions NamedArguments::scatter_options() const {
  return {.reduce = reduce(),
          .include_self = flag("include_self", true),
          .broadcast = flag("broadcast", true),
          .mode = index_mode(),
          .unique = flag("unique", false),
          .integers_first = flag("integers_first", false)};
}

}  // namespace ixjit
