#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ixjit {

/// A text with its integers taken out.
struct OpenText {
  /// A lambda of the operands and then of those integers: the same for texts that differ only in
  /// them.
  std::string text;
  std::vector<std::int64_t> literals;
};

/// `source` has been parsed, and has these operands.
OpenText open_literals(std::string_view source, std::span<const std::string> operands);

}  // namespace ixjit
