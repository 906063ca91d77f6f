#include "runtime/cpu/memory_pool.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <ixjit/internal/lru.hpp>
#include <limits>
#include <new>
#include <optional>
#include <sys/mman.h>

#include "base/allowance.hpp"
#include "base/coarse_time.hpp"
#include "base/fail.hpp"
#include "jit/fork.hpp"

namespace ixjit::cpu {
namespace {

constexpr std::size_t block_alignment = 64;

/// Smaller blocks cannot fill a huge page, and malloc reuses them well enough.
constexpr std::size_t huge_page_bytes = std::size_t{2} << 20;

/// Enough for the large results of one step of a model, and never much of what others could use.
constexpr std::size_t most_idle_bytes = std::size_t{1} << 30;
constexpr std::size_t idle_share = 8;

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

constexpr auto never = std::chrono::nanoseconds::max();

struct Idle {
  std::unique_ptr<Block> block;
  std::chrono::nanoseconds since;
};

/// What leaves the pool, to be unmapped outside its lock.
using Evicted = Lru<Idle>::Items;

}  // namespace

struct MemoryPool::State {
  explicit State(std::chrono::milliseconds longest) : longest_idle(longest) {}

  const std::chrono::milliseconds longest_idle;
  std::atomic<std::size_t> blocks_made = 0;

  /// No block has been idle too long before then, which spares most allocations the lock.
  std::atomic<std::chrono::nanoseconds> next_tidy = never;

  Mutex mutex;
  Lru<Idle> idle;  ///< by size. The last to come back is found first, and may still be in cache
  std::optional<std::size_t> allowed_bytes;

  /// Null if the system refused.
  std::unique_ptr<Block> make(std::size_t bytes) {
    auto block = std::make_unique<Block>(bytes, blocks_made++ * colour_step % colour_bytes);
    return block->data() != nullptr ? std::move(block) : nullptr;
  }

  std::unique_ptr<Block> take(std::size_t bytes) {
    const std::lock_guard lock(mutex);
    Evicted taken = idle.take(bytes);
    return taken.empty() ? nullptr : std::move(taken.front().value.block);
  }

  void give_back(std::unique_ptr<Block> block) try {
    const std::size_t bytes = block->bytes();
    const std::optional<std::size_t> left = memory_left_to_map();
    Evicted evicted;
    const std::lock_guard lock(mutex);
    if (!allowed_bytes) allowed_bytes = available_memory();
    std::size_t bound = std::min(most_idle_bytes, *allowed_bytes / idle_share);
    if (left) bound = std::min(bound, (*left + idle.bytes() + bytes) / idle_share);
    if (bytes <= bound) idle.add(bytes, {std::move(block), coarse_time()}, bytes);
    evicted = idle.trim(bound);
    schedule_tidy();
  } catch (const std::bad_alloc&) {
    return;  // the system has more need of it
  }

  void schedule_tidy() {
    next_tidy = idle.items().empty() ? never : idle.items().back().value.since + longest_idle;
  }

  struct Loan {
    std::weak_ptr<State> lender;
    std::unique_ptr<Block> block;

    ~Loan() {
      if (const std::shared_ptr<State> pool = lender.lock()) pool->give_back(std::move(block));
    }
  };
};

MemoryPool::MemoryPool(std::chrono::milliseconds longest_idle)
    : state_(std::make_shared<State>(longest_idle)) {}

std::shared_ptr<void> MemoryPool::allocate(std::size_t bytes) try {
  tidy();
  if (bytes < huge_page_bytes) {
    // One allocation holds the count of references and the data.
    auto padded = std::make_shared_for_overwrite<std::byte[]>(bytes + block_alignment);
    std::byte* data = aligned_up(padded.get(), block_alignment);
    return {std::move(padded), data};
  }
  if (bytes > std::numeric_limits<std::size_t>::max() / 2) fail_to_allocate(bytes);

  const std::size_t size = size_class(bytes);
  std::unique_ptr<Block> block = state_->take(size);
  if (!block) block = state_->make(size);
  if (!block) {
    empty();
    block = state_->make(size);
  }
  if (!block) fail_to_allocate(bytes);
  auto loan = std::make_shared<State::Loan>();
  loan->lender = state_;
  loan->block = std::move(block);
  std::byte* data = loan->block->data();
  return {std::move(loan), data};
} catch (const std::bad_alloc&) {
  fail_to_allocate(bytes);
}

void MemoryPool::tidy() {
  State& state = *state_;
  const std::chrono::nanoseconds due = state.next_tidy.load(std::memory_order_relaxed);
  if (due == never || coarse_time() < due) return;
  Evicted evicted;
  const std::lock_guard lock(state.mutex);
  evicted = state.idle.evict_while(
      [&](const Idle& oldest) { return oldest.since + state.longest_idle <= coarse_time(); });
  state.schedule_tidy();
}

void MemoryPool::empty() {
  Evicted evicted;
  const std::lock_guard lock(state_->mutex);
  evicted = state_->idle.clear();
}

}  // namespace ixjit::cpu
