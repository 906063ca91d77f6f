#pragma once

#include <fmt/core.h>
#include <ixjit/error.hpp>
#include <string_view>

namespace ixjit {

[[noreturn]] void throw_error(ErrorKind kind, fmt::string_view format, fmt::format_args values);

/// Throws an Error. Say what was asked, what is wrong and what would work.
template <class... Values>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Values...> format, Values&&... values) {
  throw_error(kind, format, fmt::make_format_args(values...));
}

/// Checks one of the compiler's own invariants. A broken one is our fault, and never aborts.
inline void ensure(bool holds, std::string_view what) {
  if (!holds) fail(ErrorKind::runtime, "internal error, please report it: {}", what);
}

}  // namespace ixjit
