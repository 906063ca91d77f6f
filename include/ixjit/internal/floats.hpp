#pragma once

// Arithmetic on doubles that change from call to call, each as its bits. Not installed.

#include <ixjit/internal/size.hpp>
#include <optional>
#include <string_view>

namespace ixjit {
inline namespace internal {

/// For `+ - * / **`, and for the six comparisons, which give 0 or 1. Guards show the symbol.
IXJIT_API std::optional<Size> float_operation(std::string_view symbol, Size a, Size b);

/// The nearest double.
IXJIT_API Size float_of_integer(Size integer);

}  // namespace internal
}  // namespace ixjit
