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
};

/// Kernels by key: in memory, then on disk, then from the compiler. Threads that want the same
/// kernel wait for one compile; others do not wait at all.
class KernelCache {
 public:
  explicit KernelCache(const RuntimeOptions& options);
  KernelCache(const KernelCache&) = delete;
  KernelCache& operator=(const KernelCache&) = delete;
  ~KernelCache();

  std::shared_ptr<const LoadedCode> get(const KernelRecipe& recipe);

  const CacheFolder& folder() const;

  /// All but `plans`.
  Stats stats() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ixjit
