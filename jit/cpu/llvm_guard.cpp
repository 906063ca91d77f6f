#include "jit/cpu/llvm_guard.hpp"

#include <array>
#include <llvm-c/Target.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/PrettyStackTrace.h>
#include <llvm/TargetParser/Triple.h>
#include <mutex>
#include <utility>

#include "base/fail.hpp"
#include "base/out_of_memory.hpp"
#include "jit/fork.hpp"

namespace ixjit::cpu {
namespace {

/// LLVM is not written to recover from a failed allocation, so it is not entered when one is near.
/// All but huge kernels take a small part of this.
constexpr std::size_t llvm_working_bytes = std::size_t{32} << 20;

/// Emitters hoist and address for themselves, so these passes only cost time: a third of a compile.
void skip_slow_passes() {
  constexpr std::array<std::pair<const char*, const char*>, 6> settings{{
      {"disable-lsr", "true"},
      {"disable-cgp", "true"},
      {"disable-post-ra", "true"},
      {"enable-misched", "false"},
      {"enable-post-misched", "false"},
      {"x86-cmov-converter", "false"},  // it would turn a branch-free select into a branch
  }};
  for (const auto& [name, value] : settings) {
    llvm::cl::Option* option = llvm::cl::getRegisteredOptions().lookup(name);
    if (option != nullptr) option->addOccurrence(0, name, value);
  }
}

/// Our LLVM is linked in privately, so these handlers and options affect no other library.
void start_llvm() {
  llvm::install_fatal_error_handler([](void*, const char* reason, bool) {
    fail(ErrorKind::runtime, "LLVM failed, please report it: {}", reason);
  });
  llvm::install_bad_alloc_error_handler([](void*, const char*, bool) { throw std::bad_alloc(); });
  skip_slow_passes();
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  LLVMInitializeX86Disassembler();
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmPrinter();
  LLVMInitializeAArch64Disassembler();
}

}  // namespace

void guard_llvm(const std::function<void()>& work) {
  require_free_memory(llvm_working_bytes);
  const ForkDelay delay;
  static std::once_flag started;
  std::call_once(started, start_llvm);
  const void* stack_notes = llvm::SavePrettyStackState();
  try {
    work();
  } catch (...) {
    llvm::RestorePrettyStackState(stack_notes);
    throw;
  }
}

const llvm::Target& llvm_target(CpuTarget::Family family) {
  std::string error;
  llvm::Triple triple(family == CpuTarget::Family::aarch64 ? "aarch64" : "x86_64");
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget("", triple, error);
  ensure(target != nullptr, error);
  return *target;
}

}  // namespace ixjit::cpu
