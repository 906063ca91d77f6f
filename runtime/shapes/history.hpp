#pragma once

// What to bake when shapes keep changing.
//
// A lineage is one expression on operands of the same dtypes and ranks. Its first few variants are
// baked. Later ones get shared kernels, which are passed the numbers that have been seen to change.
// Only the order of requests decides, never a clock, so a program that is run again asks for the
// kernels that it left on disk.

#include <cstdint>
#include <memory>
#include <string_view>
#include <unordered_map>

#include "base/digest.hpp"
#include "jit/fork.hpp"
#include "runtime/back_end.hpp"
#include "templates/lowering/lower.hpp"

namespace ixjit {

/// Stands for an expression's name with its numbers left out, as in `x[:, :n]`.
Digest family_of(std::string_view name);

/// The lineage of one stage of an expression of that family.
Digest lineage_of(const Digest& family, std::size_t stage, const Traced& traced);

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

  using Lineages = std::unordered_map<Digest, std::shared_ptr<Lineage>, Digest::Hash>;

  Mutex mutex_;
  Lineages young_;
  Lineages old_;
};

}  // namespace ixjit
