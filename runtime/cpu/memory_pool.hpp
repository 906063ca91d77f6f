#pragma once

#include <chrono>
#include <cstddef>
#include <memory>

namespace ixjit::cpu {

/// Host memory, aligned to 64 bytes. Fresh pages cost more than a kernel, so large blocks are on
/// huge pages and are kept for reuse, up to a bound and for a while. Blocks may outlive the pool,
/// and copies share it.
class MemoryPool {
 public:
  /// After some seconds, to fault a block's pages in again is a small share of the time.
  explicit MemoryPool(std::chrono::milliseconds longest_idle = std::chrono::seconds(4));

  std::shared_ptr<void> allocate(std::size_t bytes);

  /// Lets go of the blocks that have been idle too long. Each allocation does so too.
  void tidy();
  void empty();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace ixjit::cpu
