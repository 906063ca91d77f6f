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

}  // namespace ixjit::tools
