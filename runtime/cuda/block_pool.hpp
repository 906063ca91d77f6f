#pragma once

#include <cstddef>
#include <cstdint>
#include <ixjit/internal/lru.hpp>
#include <memory>

#include "jit/cuda/driver.hpp"
#include "jit/fork.hpp"

namespace ixjit::cuda {

class Gpu;

/// Device memory that may be dropped while kernels still use it: a block is reused only on the
/// stream that it was taken for, and so after them. Dropping one never calls the driver, since that
/// stream may be gone by then.
class BlockPool {
 public:
  explicit BlockPool(Gpu& gpu) : gpu_(gpu) {}

  /// Under capture the graph shares the block. A memory error if there is none.
  std::shared_ptr<void> take(std::size_t bytes, StreamHandle stream);

  /// Whether this is a block that only `stream` will reuse.
  static bool is_ordered_by(const std::shared_ptr<void>& owner, StreamHandle stream);

  /// Waits for the device, and frees every idle block.
  void empty();

 private:
  struct Block {
    std::shared_ptr<void> memory;
    std::size_t bytes;
    std::uintptr_t stream;

    std::uint64_t key() const;
  };

  /// The deleter of a block that is in use.
  struct Loan {
    BlockPool* pool;
    Block block;

    void operator()(void* /*memory*/) { pool->give_back(std::move(block)); }
  };

  std::shared_ptr<void> reuse(const Block& wanted);
  void give_back(Block block);

  Gpu& gpu_;
  Mutex mutex_;
  Lru<Block> idle_;
};

}  // namespace ixjit::cuda
