#include "tools/bindings.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "tools/workload/operands.hpp"

namespace ixjit::tools {
namespace {

/// Python binds a name to a number, so it is a likely thing to try here.
void refuse_if_number(const Binding& operand) {
  const std::string& value = operand.value;
  if (value.find_first_not_of("0123456789-.,[]| ") != std::string::npos ||
      value.find_first_of("0123456789") == std::string::npos ||
      ::access(value.c_str(), F_OK) == 0) {
    return;
  }
  throw UsageError(fmt::format("operand {} must be a tensor; write {} in the expression itself",
                               operand.name, value));
}

}  // namespace

Binding split_binding(const std::string& argument, std::string_view example) {
  const std::size_t equals = argument.find('=');
  if (equals == std::string::npos || equals == 0 || equals + 1 == argument.size()) {
    throw UsageError(fmt::format("'{}' is not a name and a value, such as {}", argument, example));
  }
  return {argument.substr(0, equals), argument.substr(equals + 1)};
}

std::vector<Binding> bind_operands(const Function& function,
                                   const std::vector<std::string>& arguments,
                                   std::string_view example) {
  std::vector<Binding> given;
  std::vector<std::string> names;
  for (const std::string& argument : arguments) {
    given.push_back(split_binding(argument, example));
    refuse_if_number(given.back());
    names.push_back(given.back().name);
  }
  std::vector<Binding> ordered;
  for (const std::size_t place :
       blaming_usage("", [&] { return match_operands(function, names); })) {
    ordered.push_back(given[place]);
  }
  return ordered;
}

}  // namespace ixjit::tools
