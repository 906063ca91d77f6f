#pragma once

#include <ixjit/internal/lru.hpp>
#include <ixjit/plan.hpp>
#include <ixjit/tensor.hpp>
#include <optional>
#include <span>
#include <vector>

#include "base/digest.hpp"
#include "jit/cache_folder.hpp"
#include "jit/fork.hpp"
#include "runtime/shapes/open_type.hpp"
#include "runtime/shapes/record.hpp"

namespace ixjit {

/// The inputs that were compiled for ahead of time, by this process or another. A call on such
/// inputs lets the same numbers vary, so it finds those kernels. That holds for any Function, since
/// one that is warmed as text may be called from Python.
class Declarations {
 public:
  explicit Declarations(const KernelCache& cache) : cache_(cache) {}

  /// `owner` is that of the Function that was compiled. `extents` has every name in `inputs`.
  void add(const Digest& owner, std::span<const TensorType> inputs,
           std::span<const ExtentRange> extents);

  struct Declared {
    std::vector<bool> varies;  ///< the flags of all inputs in turn
    bool is_own = false;
    bool is_bundled = false;
  };

  /// The bundle's come first, and then the owner's own. `inputs` are as a signature has them.
  std::optional<Declared> find(const Digest& owner, std::span<const TensorType> inputs);

 private:
  /// The declarations for one list of dtypes and ranks, oldest first, end to end. Each is its
  /// owner, and for each number whether it varies, its least and its most.
  RecordWords& list_of(const Digest& kind);

  const KernelCache& cache_;
  Mutex mutex_;
  Lru<RecordWords> lists_;
};

/// The same for types with the same dtypes, ranks and numbers of strides.
Digest kind_of(std::span<const TensorType> types);

}  // namespace ixjit
