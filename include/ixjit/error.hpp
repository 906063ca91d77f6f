#pragma once

#include <cstdint>
#include <ixjit/export.hpp>
#include <stdexcept>
#include <string>

namespace ixjit {

/// What an Error is about. Python raises the built-in exception of the same name.
enum class ErrorKind : std::uint8_t {
  index,    ///< an index, a key or a mask's shape
  value,    ///< a shape, axis, option, syntax or `out`
  type,     ///< a dtype
  memory,   ///< an allocation that cannot be met
  runtime,  ///< the device or the compiler
};

/// The one exception that ixjit throws. Its message names the operation and the offending values.
class IXJIT_API Error : public std::runtime_error {
 public:
  /// A callback may throw one too.
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  /// What it is about.
  ErrorKind kind() const noexcept { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace ixjit
