#include "jit/kernel_cache.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <ixjit/internal/lru.hpp>
#include <unordered_map>

#include "base/fail.hpp"
#include "base/interrupt.hpp"
#include "jit/cache_folder.hpp"
#include "jit/fork.hpp"
#include "jit/generator_digest.hpp"
#include "jit/kernel_log.hpp"

namespace ixjit {
namespace {

using Kernel = std::shared_ptr<const LoadedCode>;

/// The kernels kept loaded for plans to come; one that has left comes back from disk.
constexpr std::size_t most_kept_bytes = std::size_t{8} << 20;

/// A kernel takes a few pages, and two or three of the 65,530 mappings that Linux allows a process.
constexpr std::size_t least_kernel_bytes = std::size_t{16} << 10;

/// A kernel is in this index for as long as a plan or the cache holds it.
struct KernelIndex {
  struct Listed;

  Mutex mutex;
  std::unordered_map<Digest, std::weak_ptr<const Listed>, Digest::Hash> kernels;
};

struct KernelIndex::Listed {
  std::shared_ptr<KernelIndex> index;
  Digest key;
  Kernel code = nullptr;
  std::size_t bytes = 0;

  ~Listed() {
    const std::lock_guard lock(index->mutex);
    const auto found = index->kernels.find(key);
    if (found != index->kernels.end() && found->second.expired()) index->kernels.erase(found);
  }

  void load(const KernelRecipe& recipe, const std::string& binary) {
    code = recipe.load(binary);
    bytes = std::max(binary.size(), least_kernel_bytes);
  }
};

using Listed = KernelIndex::Listed;

Digest key_of(const KernelRecipe& recipe) {
  return digest_of(fmt::format("{}\n{}\n{}\n{}", to_string(recipe.spec), recipe.target,
                               recipe.compiler, generator_digest()));
}

}  // namespace

struct KernelCache::State {
  explicit State(const RuntimeOptions& options)
      : folder(options.cache_dir.value_or(""), options.cache_size.value_or(0)) {
    if (options.log.value_or(false)) log.emplace(folder);
  }

  const CacheFolder folder;
  std::optional<KernelLog> log;

  const std::shared_ptr<KernelIndex> index =
      std::make_shared<KernelIndex>();  ///< its mutex guards these too
  Lru<Kernel> kept;
  std::unordered_map<Digest, std::shared_future<void>, Digest::Hash> pending;
  std::atomic<std::uint64_t> compiles = 0;
  std::atomic<std::uint64_t> memory_hits = 0;
  std::atomic<std::uint64_t> disk_hits = 0;

  /// From disk, or else from the compiler.
  void fetch(Listed& kernel, const KernelRecipe& recipe) {
    ReadEntry entry = folder.load(kernel.key);
    if (const auto* stored = std::get_if<StoredKernel>(&entry)) {
      try {
        kernel.load(recipe, stored->compiled.binary);
        ++disk_hits;
        if (log) log->found_on_disk(*stored);
        return;
      } catch (const Error& error) {
        entry =
            EntryFault{EntryFault::Kind::damaged, fmt::format("did not load: {}", error.what())};
      }
    }
    compile(kernel, recipe, std::get<EntryFault>(entry));
  }

  void compile(Listed& kernel, const KernelRecipe& recipe, const EntryFault& fault) {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point start = Clock::now();
    StoredKernel made{
        .key = kernel.key, .target = std::string(recipe.target), .compiled = recipe.compile()};
    made.compile_microseconds =
        static_cast<std::uint64_t>((Clock::now() - start) / std::chrono::microseconds(1));
    ++compiles;
    if (log) log->compiled(made, fault);
    kernel.load(recipe, made.compiled.binary);
    const CacheFolder::Removed outcome = folder.store(made);
    if (log) log->stored(kernel.key, outcome);
  }

  /// Makes a kernel the most recently used, and unlocks before any other is unloaded.
  Kernel keep(const std::shared_ptr<const Listed>& listed, std::unique_lock<Mutex> lock) {
    Kernel kernel(listed, listed->code.get());
    if (kept.use(listed->key.low) == nullptr) kept.add(listed->key.low, kernel, listed->bytes);
    const auto evicted = kept.trim(most_kept_bytes);
    lock.unlock();
    return kernel;
  }
};

KernelCache::KernelCache(const RuntimeOptions& options)
    : state_(std::make_unique<State>(options)) {}

KernelCache::~KernelCache() = default;

std::shared_ptr<const LoadedCode> KernelCache::get(const KernelRecipe& recipe) {
  poll_interrupt();
  State& state = *state_;
  KernelIndex& index = *state.index;
  const Digest key = key_of(recipe);
  const ForkDelay delay;  // a child would wait for ever on a compile whose thread it lacks
  std::shared_ptr<const Listed> listed;  // to drop it may take the lock
  std::unique_lock lock(index.mutex);
  while (state.pending.contains(key)) {
    const std::shared_future<void> done = state.pending[key];
    lock.unlock();
    done.wait();
    lock.lock();
  }
  if (index.kernels.contains(key)) listed = index.kernels[key].lock();
  if (listed) {
    Kernel kernel = state.keep(listed, std::move(lock));
    ++state.memory_hits;
    if (state.log) state.log->found_loaded(key);
    return kernel;
  }

  // Waiters wake when this promise is destroyed. If no kernel came, each tries for itself.
  std::promise<void> fetching;
  state.pending.emplace(key, fetching.get_future());
  lock.unlock();
  std::exception_ptr failure;
  try {
    const auto fresh = std::make_shared<Listed>(state.index, key);
    state.fetch(*fresh, recipe);
    listed = fresh;
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  state.pending.erase(key);
  if (failure) std::rethrow_exception(failure);
  index.kernels[key] = listed;
  return state.keep(listed, std::move(lock));
}

const CacheFolder& KernelCache::folder() const { return state_->folder; }

Stats KernelCache::stats() const {
  return {.compiles = state_->compiles,
          .memory_hits = state_->memory_hits,
          .disk_hits = state_->disk_hits};
}

}  // namespace ixjit
