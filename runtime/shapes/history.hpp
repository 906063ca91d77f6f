#pragma once

// What to bake when shapes keep changing.
//
// A lineage is one expression on operands of the same dtypes and ranks. Its first few variants are
// baked. Later ones get shared kernels, which are passed the numbers that have been seen to change.
// Only the order of requests decides, never a clock, so a program that is run again asks for the
// kernels that it left on disk.

#include <cstdint>
#include <ixjit/internal/lru.hpp>
#include <memory>
#include <span>
#include <string_view>

#include "base/digest.hpp"
#include "jit/fork.hpp"
#include "runtime/back_end.hpp"

namespace ixjit {

/// Stands for an expression's name with its numbers left out, as in `x[:, :n]`.
Digest family_of(std::string_view name);

/// Narrows a family to operands of these dtypes and ranks, and that to a stage with such results.
Digest lineage_of(const Digest& parent, std::size_t stage, std::span<const TensorType> types);

/// The calls after which a plan on shared kernels, moving so many bytes each, is worth baking.
std::int64_t calls_worth_a_compile(std::size_t bytes);

class ShapeHistory {
 public:
  struct Lineage;

  struct Compiled {
    std::shared_ptr<const Executable> executable;
    bool is_shared = false;
  };

  /// Compiles `request` with a Baking of its own choosing.
  Compiled compile(BackEnd& back_end, Request request, const Digest& lineage);

 private:
  std::shared_ptr<Lineage> find(const Digest& lineage);

  Mutex mutex_;
  Lru<std::shared_ptr<Lineage>> lineages_;
};

}  // namespace ixjit
