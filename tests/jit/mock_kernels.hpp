#pragma once

// Kernels whose "code" is a string, to test the caches without a compiler.

#include <memory>
#include <string>

#include "jit/kernel_cache.hpp"

namespace mock {

struct Code : ixjit::LoadedCode {
  explicit Code(std::string loaded) : binary(std::move(loaded)) {}
  std::string binary;
};

inline std::string binary_of(int id, std::size_t padding = 1000) {
  return "kernel " + std::to_string(id) + std::string(padding, '.');
}

inline ixjit::KernelRecipe recipe(int id, std::size_t padding = 1000) {
  const std::string number = std::to_string(id);
  const ixjit::KernelNotes notes{"x[:] on f32[" + number + "]", "run",
                                 "move\n  extent " + number + "\nend", "source " + number,
                                 "assembly " + number};
  return {.spec = ixjit::digest_of(number),
          .target = "mock",
          .compiler = "mock 1",
          .compile = [=] { return ixjit::CompiledKernel{binary_of(id, padding), notes}; },
          .load = [](const std::string& binary) { return std::make_shared<Code>(binary); }};
}

/// Whether the cache gives the right code for that kernel.
inline bool serves(ixjit::KernelCache& cache, int id, std::size_t padding = 1000) {
  return static_cast<const Code&>(*cache.get(recipe(id, padding))).binary == binary_of(id, padding);
}

/// What a new process would compile for kernels `first` to `last`; -1 if it got wrong code.
inline int compiles_for(const ixjit::RuntimeOptions& options, int first, int last) {
  ixjit::KernelCache cache(options);
  for (int id = first; id <= last; ++id) {
    if (!serves(cache, id)) return -1;
  }
  return static_cast<int>(cache.stats().compiles);
}

inline ixjit::RuntimeOptions cached_in(const std::string& folder, std::uint64_t bound = 1 << 30) {
  return {.cache_dir = folder, .cache_size = bound};
}

}  // namespace mock
