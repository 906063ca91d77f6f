#include "runtime/cpu/memory_pool.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <limits>
#include <list>
#include <new>
#include <sys/mman.h>
#include <unistd.h>

#include "base/fail.hpp"
#include "jit/fork.hpp"

namespace ixjit::cpu {
namespace {

constexpr std::size_t block_alignment = 64;

/// Smaller blocks cannot fill a huge page, and malloc reuses them well enough.
constexpr std::size_t huge_page_bytes = std::size_t{2} << 20;

/// Enough for the large results of one step of a model, and never much of the machine.
std::size_t most_idle_bytes() {
  const auto machine = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return std::min(std::size_t{1} << 30, machine / 8);
}

/// Eight sizes between powers of two, so that a result that grows a little keeps its block.
std::size_t size_class(std::size_t bytes) {
  const std::size_t step = std::bit_floor(bytes) / 8;
  return (bytes + step - 1) / step * step;
}

std::byte* aligned_up(std::byte* address, std::size_t alignment) {
  return address + (-reinterpret_cast<std::uintptr_t>(address) & (alignment - 1));
}

[[noreturn]] void fail_to_allocate(std::size_t bytes) {
  fail(ErrorKind::memory, "cannot allocate {} bytes of host memory", bytes);
}

/// Tensors that all start on a huge page evict each other when a kernel walks many of them in step.
/// So each starts an odd number of lines further in than the last, within the reach of L2's sets.
constexpr std::size_t colour_bytes = std::size_t{64} << 10;
constexpr std::size_t colour_step = 59 * block_alignment;

/// A mapping that starts on a huge page.
class Block {
 public:
  Block(std::size_t bytes, std::size_t colour) : bytes_(bytes), colour_(colour) {
    bytes += colour_bytes;
    const std::size_t padded = bytes + huge_page_bytes;
    void* mapping =
        mmap(nullptr, padded, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) return;
    data_ = aligned_up(static_cast<std::byte*>(mapping), huge_page_bytes);
    const auto before = static_cast<std::size_t>(data_ - static_cast<std::byte*>(mapping));
    if (before > 0) munmap(mapping, before);
    munmap(data_ + bytes, huge_page_bytes - before);
    madvise(data_, bytes, MADV_HUGEPAGE);
  }
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block() {
    if (data_ != nullptr) munmap(data_, bytes_ + colour_bytes);
  }

  /// Null if the system refused.
  std::byte* data() const { return data_ == nullptr ? nullptr : data_ + colour_; }
  std::size_t bytes() const { return bytes_; }

 private:
  std::byte* data_ = nullptr;
  std::size_t bytes_;
  std::size_t colour_;
};

/// Blocks move between lists by splicing, which cannot fail, and are unmapped outside the lock.
using Blocks = std::list<Block>;

}  // namespace

struct MemoryPool::State {
  Mutex mutex;
  Blocks idle;  ///< the last to come back is first, as it may still be in the CPU's cache
  std::size_t idle_bytes = 0;
  std::atomic<std::size_t> blocks_made = 0;
  const std::size_t bound = most_idle_bytes();

  /// False if the system refused.
  bool make(Blocks& block, std::size_t bytes) {
    block.clear();
    return block.emplace_back(bytes, blocks_made++ * colour_step % colour_bytes).data() != nullptr;
  }

  Blocks take(std::size_t bytes) {
    Blocks taken;
    const std::lock_guard lock(mutex);
    const auto found = std::ranges::find(idle, bytes, &Block::bytes);
    if (found == idle.end()) return taken;
    idle_bytes -= bytes;
    taken.splice(taken.end(), idle, found);
    return taken;
  }

  /// Leaves in `blocks` what the pool has no room for.
  void give_back(Blocks& blocks) {
    if (blocks.front().bytes() > bound) return;
    const std::lock_guard lock(mutex);
    idle_bytes += blocks.front().bytes();
    idle.splice(idle.begin(), blocks);
    while (idle_bytes > bound) {
      idle_bytes -= idle.back().bytes();
      blocks.splice(blocks.end(), idle, std::prev(idle.end()));
    }
  }

  struct Loan {
    std::weak_ptr<State> lender;
    Blocks block;

    ~Loan() {
      if (block.empty()) return;
      if (const std::shared_ptr<State> pool = lender.lock()) pool->give_back(block);
    }
  };
};

MemoryPool::MemoryPool() : state_(std::make_shared<State>()) {}

std::shared_ptr<void> MemoryPool::allocate(std::size_t bytes) try {
  if (bytes < huge_page_bytes) {
    // One allocation holds the count of references and the data.
    auto padded = std::make_shared_for_overwrite<std::byte[]>(bytes + block_alignment);
    std::byte* data = aligned_up(padded.get(), block_alignment);
    return {std::move(padded), data};
  }
  if (bytes > std::numeric_limits<std::size_t>::max() / 2) fail_to_allocate(bytes);

  const std::size_t size = size_class(bytes);
  Blocks block = state_->take(size);
  if (block.empty() && !state_->make(block, size)) {
    empty();
    if (!state_->make(block, size)) fail_to_allocate(bytes);
  }
  auto loan = std::make_shared<State::Loan>();
  loan->lender = state_;
  loan->block = std::move(block);
  std::byte* data = loan->block.front().data();
  return {std::move(loan), data};
} catch (const std::bad_alloc&) {
  fail_to_allocate(bytes);
}

void MemoryPool::empty() {
  Blocks released;
  const std::lock_guard lock(state_->mutex);
  released.swap(state_->idle);
  state_->idle_bytes = 0;
}

}  // namespace ixjit::cpu
