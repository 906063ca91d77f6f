#include "runtime/cpu/toolchain.hpp"

#include <utility>

#include "base/fail.hpp"
#if IXJIT_WITH_LLVM
#include "codegen/cpu/llvm/lower.hpp"
#include "jit/cpu/compiler.hpp"
#include "jit/cpu/loader.hpp"
#endif

namespace ixjit::cpu {

#if IXJIT_WITH_LLVM

Machine Toolchain::machine_named(const std::optional<std::string>& cpu) {
  return find_machine(cpu);
}

Loader Toolchain::loader() { return load_object; }

Toolchain::Toolchain(const Machine& machine) : compiler_(std::make_shared<Compiler>(machine)) {}

std::string_view Toolchain::identity() const { return compiler_->identity(); }

CompiledKernel Toolchain::compile(std::span<const Procedure> procedures, KernelNotes notes) const {
  auto [object, source] = compiler_->compile(std::bind_front(lower_to_llvm, procedures));
  notes.source = std::move(source);
  return {std::move(object), std::move(notes)};
}

std::string Toolchain::explain(std::span<const Procedure> procedures,
                               std::string_view stage) const {
  const Compiler::Emit emit = std::bind_front(lower_to_llvm, procedures);
  return stage == "llvm" ? compiler_->source(emit) : compiler_->assembly(emit);
}

#else

namespace {

[[noreturn]] void refuse_without_llvm(std::string_view what) {
  fail(ErrorKind::runtime, "this ixjit was built without LLVM, so it cannot {}", what);
}

}  // namespace

Machine Toolchain::machine_named(const std::optional<std::string>& cpu) {
  if (cpu && *cpu != "native" && *cpu != "host") {
    refuse_without_llvm(fmt::format("compile for '{}', and no bundle has that target", *cpu));
  }
  return plain_host();
}

Loader Toolchain::loader() { return map_object; }

Toolchain::Toolchain(const Machine& /*machine*/) {}

std::string_view Toolchain::identity() const { return "none"; }

CompiledKernel Toolchain::compile(std::span<const Procedure> /*procedures*/,
                                  KernelNotes /*notes*/) const {
  refuse_without_llvm("compile");
}

std::string Toolchain::explain(std::span<const Procedure> /*procedures*/,
                               std::string_view stage) const {
  refuse_without_llvm(fmt::format("show the stage '{}'", stage));
}

#endif

}  // namespace ixjit::cpu
