#include "jit/cpu/llvm_guard.hpp"

#include <llvm-c/Target.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/PrettyStackTrace.h>
#include <mutex>

#include "base/fail.hpp"
#include "jit/fork.hpp"

namespace ixjit::cpu {
namespace {

/// Our LLVM is linked in privately, so these handlers hear of no other library's errors.
void start_llvm() {
  llvm::install_fatal_error_handler([](void*, const char* reason, bool) {
    fail(ErrorKind::runtime, "LLVM failed, please report it: {}", reason);
  });
  llvm::install_bad_alloc_error_handler([](void*, const char*, bool) {
    throw Error(ErrorKind::memory, "out of memory while compiling a kernel");
  });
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
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(
      family == CpuTarget::Family::aarch64 ? "aarch64" : "x86_64", error);
  ensure(target != nullptr, error);
  return *target;
}

}  // namespace ixjit::cpu
