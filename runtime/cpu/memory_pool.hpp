#pragma once

#include <cstddef>
#include <memory>

namespace ixjit::cpu {

/// Host memory, aligned to 64 bytes. Fresh pages cost more than a kernel, so large blocks are on
/// huge pages and are kept for reuse, up to a bound. Blocks may outlive the pool.
class MemoryPool {
 public:
  MemoryPool();

  std::shared_ptr<void> allocate(std::size_t bytes);
  void empty();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace ixjit::cpu
