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
/// So that small blocks, of which each costs the driver more than its size, are some hundreds.
constexpr std::size_t least_block_weight = std::size_t{2} << 20;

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
  } else if (block.memory = reuse(block); !block.memory) {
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
  return {address, Loan{this, std::move(block)}};
}

bool BlockPool::is_ordered_by(const std::shared_ptr<void>& owner, StreamHandle stream) {
  const Loan* loan = std::get_deleter<Loan>(owner);
  return loan != nullptr && loan->block.stream == identity_of(stream);
}

std::uint64_t BlockPool::Block::key() const { return std::rotl<std::uint64_t>(stream, 32) ^ bytes; }

std::shared_ptr<void> BlockPool::reuse(const Block& wanted) {
  const std::scoped_lock lock(mutex_);
  const Block* found = idle_.peek(wanted.key());
  if (found == nullptr || found->stream != wanted.stream) return nullptr;
  return std::move(idle_.take(wanted.key()).front().value.memory);
}

void BlockPool::give_back(Block block) {
  const std::uint64_t key = block.key();
  const std::size_t weight = std::max(block.bytes, least_block_weight);
  const std::scoped_lock lock(mutex_);
  idle_.add(key, std::move(block), weight);
  idle_.trim(std::max(most_idle_bytes, weight));
}

void BlockPool::empty() {
  gpu_.held().release();
  std::unique_lock lock(mutex_);
  idle_.clear();
  lock.unlock();
  gpu_.reclaim();
}

}  // namespace ixjit::cuda
