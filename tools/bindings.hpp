#pragma once

#include <ixjit/error.hpp>
#include <ixjit/function.hpp>
#include <string>
#include <vector>

#include "tools/commands.hpp"

namespace ixjit::tools {

/// One `name=value` argument.
struct Binding {
  std::string name;
  std::string value;
};

/// Splits an argument at its first `=`. `example` is for the usage error when there is none.
Binding split_binding(const std::string& argument, std::string_view example);

/// The `arguments`, in the order of the operands of `function`. Any mismatch is a usage error.
std::vector<Binding> bind_operands(const Function& function,
                                   const std::vector<std::string>& arguments,
                                   std::string_view example);

/// Gives `read()`, and turns its Error into a usage error about `subject`.
template <class Read>
auto blaming_usage(const std::string& subject, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    throw UsageError(subject.empty() ? error.what() : subject + ": " + error.what());
  }
}

}  // namespace ixjit::tools
