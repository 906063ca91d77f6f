#pragma once

// Where a scheduled Kernel gets its code: from the caches, a bundle or the compiler, or else from
// the interpreter.

#include <atomic>
#include <cstdint>
#include <ixjit/internal/lru.hpp>
#include <memory>
#include <string>
#include <vector>

#include "codegen/cpu/emit/kernel.hpp"
#include "codegen/cpu/interpreter/interpreter.hpp"
#include "jit/compile_queue.hpp"
#include "runtime/cpu/toolchain.hpp"

namespace ixjit::cpu {

/// The routines of one Kernel. They are interpreted until they have been compiled.
class KernelCode {
 public:
  /// Null until then.
  const Entry* entries() const { return ready_.load(std::memory_order_acquire); }

  void call(std::size_t routine, const std::int64_t* arguments, const Bases* bases,
            const Steps* box, BadIndex* bad) const {
    if (const Entry* compiled = entries()) return compiled[routine](arguments, bases, box, bad);
    interpreted_[routine].run({arguments, bases, box, bad});
  }

  /// Without its compiled code.
  std::size_t held_bytes() const;

 private:
  friend class KernelSource;

  void take(std::shared_ptr<const LoadedCode> code, std::size_t routines);

  std::shared_ptr<const LoadedCode> code_;
  std::vector<Entry> entries_;
  std::atomic<const Entry*> ready_ = nullptr;
  std::vector<InterpretedProcedure> interpreted_;

  // For a compile in the background.
  Digest key_;
  std::vector<Procedure> procedures_;
  KernelNotes notes_;
  std::atomic<std::uint32_t> queued_in_ = 0;  ///< the generation of the process that did so
};

class KernelSource {
 public:
  /// A `loader` takes the place of this machine's, which could not run every CPU's code.
  KernelSource(const RuntimeOptions& options, std::shared_ptr<KernelCache> cache, Loader loader);

  const CpuTarget& target() const { return machine_.target; }
  bool runs_here() const { return loader_ != nullptr; }
  const Toolchain& toolchain() const { return toolchain_; }
  KernelCache& cache() const { return *cache_; }

  /// As the cache's policy says. It has no entries if it cannot run here.
  std::shared_ptr<KernelCode> code_of(const Kernel& kernel, const std::string& origin);

  /// Has it compiled in the background, if that is the policy and it is not on its way yet.
  void hasten(const std::shared_ptr<KernelCode>& code);

 private:
  KernelRecipe recipe_for(const Digest& key) const;
  void compile_for(KernelCode& code) const;

  std::shared_ptr<KernelCache> cache_;
  const BundleTarget* bundled_ = nullptr;
  Machine machine_;
  Toolchain toolchain_;
  Loader loader_;

  Mutex mutex_;
  Lru<std::shared_ptr<KernelCode>> interpreted_;  ///< which later plans share
  CompileQueue queue_;                            ///< last, since its jobs use the others
};

}  // namespace ixjit::cpu
