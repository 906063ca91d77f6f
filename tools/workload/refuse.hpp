#pragma once

#include <fmt/core.h>
#include <ixjit/error.hpp>
#include <utility>

namespace ixjit::tools {

/// Throws a value error about the user's input.
template <class... Values>
[[noreturn]] void refuse(fmt::format_string<Values...> format, Values&&... values) {
  throw Error(ErrorKind::value, fmt::format(format, std::forward<Values>(values)...));
}

/// Gives `action()`, and puts a file's name before the message of its Error.
template <class Action>
auto naming(const std::string& name, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw Error(error.kind(), fmt::format("{}: {}", name, error.what()));
  }
}

}  // namespace ixjit::tools
