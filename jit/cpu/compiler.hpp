#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/cpu_target.hpp"

namespace llvm {
class Module;
}

namespace ixjit::cpu {

/// LLVM's code generator for one CPU. It runs no mid-level pass. Any number of threads may use it.
class Compiler {
 public:
  /// Fills a module that already has its triple and data layout.
  using Emit = std::function<void(llvm::Module&)>;

  /// For the named x86-64 or AArch64 CPU, or the host. An unknown name is a value error.
  explicit Compiler(const std::optional<std::string>& cpu);
  Compiler(const Compiler&) = delete;
  Compiler& operator=(const Compiler&) = delete;
  ~Compiler();

  const CpuTarget& target() const;

  /// LLVM's version, the triple and the features.
  const std::string& identity() const;

  /// Whether this machine has every instruction that the code may use.
  bool runs_here() const;

  struct Compiled {
    std::string object;
    std::string source;
  };

  Compiled compile(const Emit& emit) const;
  std::string source(const Emit& emit) const;
  std::string assembly(const Emit& emit) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ixjit::cpu
