#pragma once

#include <cstddef>
#include <cstdint>
#include <ixjit/internal/lru.hpp>
#include <string>
#include <string_view>

#include "base/digest.hpp"
#include "jit/fork.hpp"

namespace ixjit {

/// Bounds the compiles of code whose changing numbers no tape sees: a lambda that asks for an
/// extent, or Functions that differ only in a literal. Once a family of them has had a few kernels
/// with numbers baked in, its later ones are passed every number.
class BakeBudget {
 public:
  bool is_spent(const Digest& family);

  /// For a plan that took a kernel which was not loaded. One from disk counts as a compile does, so
  /// that a later process makes the same choices.
  void charge(const Digest& family);

 private:
  Mutex mutex_;
  Lru<int> charges_;
};

/// An expression with its numbers left out, as in `x[:, :]`.
std::string without_literals(std::string_view text);

/// The calls after which a signature that moves so many bytes is worth kernels of its own.
std::int64_t calls_worth_a_compile(std::size_t bytes);

}  // namespace ixjit
