#pragma once

// Parsing, lowering and compiling recurse as deeply as the limits let an expression nest, which
// takes more stack than many threads have.

#include <functional>
#include <optional>
#include <utility>

namespace ixjit {

/// Runs `work` on this thread: on its own stack if megabytes of that are left, and else on a new
/// one. `work` must not call the host program, which may know where its stacks are.
void run_on_deep_stack(const std::function<void()>& work);

/// The same, and gives what `work` does.
template <class Work>
auto on_deep_stack(const Work& work) {
  std::optional<decltype(work())> result;
  run_on_deep_stack([&] { result.emplace(work()); });
  return std::move(*result);
}

}  // namespace ixjit
