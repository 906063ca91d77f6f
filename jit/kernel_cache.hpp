#pragma once

#include <cstdint>
#include <functional>
#include <ixjit/runtime.hpp>
#include <memory>
#include <string>
#include <string_view>

#include "base/digest.hpp"

namespace ixjit {

class CacheFolder;
struct Bundle;
struct BundleTarget;

/// What to do about a kernel that is not loaded, on disk or in a bundle.
enum class CompilePolicy : std::uint8_t { wait, background, never, error };

/// A value error unless it names one.
CompilePolicy parse_policy(std::string_view name);

/// Code that is ready to run. Dropping the last reference unloads it.
class LoadedCode {
 public:
  virtual ~LoadedCode() = default;
};

/// What a person wants to know of a kernel. It is stored beside the code.
struct KernelNotes {
  std::string origin;    ///< the expression and types that first asked for it
  std::string schedule;  ///< the names of its schedules
  std::string spec;
  std::string source;         ///< LLVM IR or CUDA C++
  std::string assembly = {};  ///< PTX; an object file is disassembled when someone asks
};

struct CompiledKernel {
  std::string binary;  ///< an object file or a cubin
  KernelNotes notes;
};

/// How to get a kernel that is not loaded.
struct KernelRecipe {
  Digest spec;
  std::string_view target;    ///< such as "znver3" or "sm_90"
  std::string_view compiler;  ///< all else that the code depends on: version, flags, CPU features
  std::function<CompiledKernel()> compile;
  std::function<std::shared_ptr<const LoadedCode>(const std::string& binary)> load;

  std::string_view origin = {};           ///< the expression and types that ask
  const BundleTarget* bundled = nullptr;  ///< the part of the cache's bundle that is for `target`
  bool can_be_interpreted = false;
};

/// Kernels by key: in memory, in the bundle, on disk, then from the compiler. Threads that want the
/// same kernel wait for one compile; others do not wait at all.
class KernelCache {
 public:
  explicit KernelCache(const RuntimeOptions& options);
  KernelCache(const KernelCache&) = delete;
  KernelCache& operator=(const KernelCache&) = delete;
  ~KernelCache();

  /// Whatever the policy is.
  std::shared_ptr<const LoadedCode> get(const KernelRecipe& recipe);

  /// As the policy says. Null if it is to be interpreted for now.
  std::shared_ptr<const LoadedCode> obtain(const KernelRecipe& recipe);

  CompilePolicy policy() const;
  const CacheFolder& folder() const;

  /// Empty if there is none.
  const Bundle& bundle() const;

  /// From now on, what it compiles goes into the last target. Only one thread may use it then.
  void gather_into(std::shared_ptr<Bundle> bundle);
  Bundle* gathered() const;

  void count_fallback();
  void log_failure(std::string_view origin, const char* why) const;

  /// What `obtain` has met on this thread, in any cache.
  struct Tally {
    std::uint64_t not_loaded = 0;
    std::uint64_t not_stored = 0;  ///< before this process began, as far as it knows
  };
  static Tally tally();

  /// All but `plans`.
  Stats stats() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ixjit
