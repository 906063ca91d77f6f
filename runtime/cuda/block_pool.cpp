#include "runtime/cuda/block_pool.hpp"

#include <algorithm>
#include <bit>
#include <mutex>
#include <utility>

#include "base/fail.hpp"
#include "runtime/cuda/gpu.hpp"

namespace ixjit::cuda {
namespace {

constexpr std::size_t smallest_block = 512;
/// Sizes are rounded up by at most an eighth, so that shapes which change a little share blocks.
constexpr std::size_t sizes_an_octave = 8;
/// The block that came back last stays, however large.
constexpr std::size_t most_idle_bytes = std::size_t{1} << 30;
constexpr std::size_t most_idle_blocks = 256;

std::size_t block_size_for(std::size_t bytes) {
  const std::size_t grain = std::max(std::bit_floor(bytes) / sizes_an_octave, smallest_block);
  return (std::max<std::size_t>(bytes, 1) + grain - 1) / grain * grain;
}

}  // namespace

std::shared_ptr<void> BlockPool::take(std::size_t bytes, StreamHandle stream) {
  const std::optional<GraphHandle> graph = gpu_.capture_of(stream);
  Block block{nullptr, block_size_for(bytes), identity_of(stream)};
  if (graph) {
    block.memory = gpu_.allocate(bytes);
  } else if (block.memory = reuse(block.bytes, block.stream); !block.memory) {
    gpu_.reclaim_if_due();
    block.memory = gpu_.allocate(block.bytes);
    if (!block.memory) {
      empty();
      block.memory = gpu_.allocate(block.bytes);
    }
  }
  if (!block.memory) {
    fail(ErrorKind::memory, "cuda:{} has no room for {} bytes", gpu_.index(), bytes);
  }
  if (graph) {
    gpu_.tie_to_graph(*graph, block.memory);
    return block.memory;
  }
  void* const address = block.memory.get();
  return {address,
          [this, block = std::move(block)](void*) mutable { give_back(std::move(block)); }};
}

std::shared_ptr<void> BlockPool::reuse(std::size_t bytes, std::uintptr_t stream) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find_if(
      idle_, [&](const Block& block) { return block.bytes == bytes && block.stream == stream; });
  if (found == idle_.end()) return nullptr;
  std::shared_ptr<void> memory = std::move(found->memory);
  idle_.erase(found);
  idle_bytes_ -= bytes;
  return memory;
}

void BlockPool::give_back(Block block) {
  const std::scoped_lock lock(mutex_);
  idle_bytes_ += block.bytes;
  idle_.push_front(std::move(block));
  while (idle_.size() > most_idle_blocks || (idle_.size() > 1 && idle_bytes_ > most_idle_bytes)) {
    idle_bytes_ -= idle_.back().bytes;
    idle_.pop_back();
  }
}

void BlockPool::empty() {
  std::unique_lock lock(mutex_);
  idle_.clear();
  idle_bytes_ = 0;
  lock.unlock();
  gpu_.reclaim();
}

}  // namespace ixjit::cuda
