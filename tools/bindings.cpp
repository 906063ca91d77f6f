#include "tools/bindings.hpp"

#include <fmt/core.h>

#include "tools/workload/operands.hpp"

namespace ixjit::tools {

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
