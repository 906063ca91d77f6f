#pragma once

// Runs AArch64 kernels from an x86-64 test, under qemu-user.
//
// The library's own loader links each kernel into this process, and its own launcher calls each
// routine. Only the jump differs: it goes to runner.c in qemu, which borrows this process's memory
// page by page. So guard pages and canaries hold for emulated code as they do for native code.

#include <memory>
#include <string>

#include "jit/cpu/loader.hpp"

namespace machines {

/// Whether the build found qemu-aarch64 and a C compiler for it. If not, this says that the running
/// test is skipped, or fails it in CI.
bool emulator_is_ready();

/// Stands in for `load_object`.
std::shared_ptr<const ixjit::cpu::LoadedObject> load_emulated(const std::string& object);

}  // namespace machines
