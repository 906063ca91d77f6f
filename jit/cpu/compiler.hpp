#pragma once

#include <functional>
#include <memory>
#include <string>

#include "jit/cpu/machine.hpp"

namespace llvm {
class Module;
}

namespace ixjit::cpu {

/// LLVM's code generator for one CPU. It runs no mid-level pass. Any number of threads may use it.
class Compiler {
 public:
  /// Fills a module that already has its triple and data layout.
  using Emit = std::function<void(llvm::Module&)>;

  explicit Compiler(const Machine& machine);
  Compiler(const Compiler&) = delete;
  Compiler& operator=(const Compiler&) = delete;
  ~Compiler();

  /// LLVM's version, the triple and the features.
  const std::string& identity() const;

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
