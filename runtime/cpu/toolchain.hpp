#pragma once

// All that the CPU back end asks of LLVM, if it is built with it.

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "codegen/cpu/emit/procedure.hpp"
#include "jit/native/machine.hpp"
#include "jit/native/object.hpp"

namespace ixjit::cpu {

class Compiler;

using Loader = decltype(&map_object);

/// Any number of threads may use it. Without LLVM, to compile or explain is a runtime error.
class Toolchain {
 public:
  /// The named CPU, or the host.
  static Machine machine_named(const std::optional<std::string>& cpu);
  static Loader loader();

  explicit Toolchain(const Machine& machine);

  /// All that code depends on, besides its Procedures.
  std::string_view identity() const;

  /// It adds the source to `notes`.
  CompiledKernel compile(std::span<const Procedure> procedures, KernelNotes notes) const;

  /// The stage "llvm" or "asm".
  std::string explain(std::span<const Procedure> procedures, std::string_view stage) const;

 private:
  std::shared_ptr<const Compiler> compiler_;
};

}  // namespace ixjit::cpu
