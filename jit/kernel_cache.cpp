#include "jit/kernel_cache.hpp"

#include <atomic>
#include <chrono>
#include <future>
#include <list>
#include <unordered_map>

#include "base/fail.hpp"
#include "jit/cache_folder.hpp"
#include "jit/fork.hpp"
#include "jit/generator_digest.hpp"
#include "jit/kernel_log.hpp"

namespace ixjit {
namespace {

using Kernel = std::shared_ptr<const LoadedCode>;

/// The kernels kept loaded for plans to come. Each takes a few pages and two or three of the 65,530
/// mappings that Linux allows a process; one that has left comes back from disk.
constexpr std::size_t most_idle_kernels = 512;

/// The most recently used kernels, and all that some plan still holds.
class LoadedKernels {
 public:
  /// `dropped` receives a kernel to unload once the caller holds no lock.
  Kernel find(const Digest& key, Kernel& dropped) {
    const auto found = slots_.find(key);
    Kernel kernel = found == slots_.end() ? nullptr : found->second.kernel.lock();
    if (kernel) keep(key, kernel, dropped);
    return kernel;
  }

  void keep(const Digest& key, const Kernel& kernel, Kernel& dropped) {
    Slot& slot = slots_[key];
    slot.kernel = kernel;
    if (slot.place) {
      recent_.splice(recent_.begin(), recent_, *slot.place);
      return;
    }
    slot.place = recent_.emplace(recent_.begin(), key, kernel);
    if (recent_.size() <= most_idle_kernels) return;
    slots_[recent_.back().first].place.reset();
    dropped = std::move(recent_.back().second);
    recent_.pop_back();
    if (slots_.size() < sweep_at_) return;
    std::erase_if(slots_, [](const auto& entry) { return entry.second.kernel.expired(); });
    sweep_at_ = 2 * slots_.size();
  }

 private:
  using Recent = std::list<std::pair<Digest, Kernel>>;
  struct Slot {
    std::weak_ptr<const LoadedCode> kernel;
    std::optional<Recent::iterator> place;
  };

  Recent recent_;
  std::unordered_map<Digest, Slot, Digest::Hash> slots_;
  std::size_t sweep_at_ = 0;
};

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

  Mutex mutex;
  LoadedKernels loaded;
  std::unordered_map<Digest, std::shared_future<void>, Digest::Hash> pending;
  std::atomic<std::uint64_t> compiles = 0;
  std::atomic<std::uint64_t> memory_hits = 0;
  std::atomic<std::uint64_t> disk_hits = 0;

  /// From disk, or else from the compiler. Null if the recipe forbids that.
  Kernel fetch(const Digest& key, const KernelRecipe& recipe) {
    ReadEntry entry = folder.load(key);
    if (const auto* stored = std::get_if<StoredKernel>(&entry)) {
      try {
        Kernel kernel = recipe.load(stored->compiled.binary);
        ++disk_hits;
        if (log) log->found_on_disk(*stored);
        return kernel;
      } catch (const Error& error) {
        entry =
            EntryFault{EntryFault::Kind::damaged, fmt::format("did not load: {}", error.what())};
      }
    }
    return recipe.cached_only ? nullptr : compile(key, recipe, std::get<EntryFault>(entry));
  }

  Kernel compile(const Digest& key, const KernelRecipe& recipe, const EntryFault& fault) {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point start = Clock::now();
    StoredKernel made{
        .key = key, .target = std::string(recipe.target), .compiled = recipe.compile()};
    made.compile_microseconds =
        static_cast<std::uint64_t>((Clock::now() - start) / std::chrono::microseconds(1));
    ++compiles;
    if (log) log->compiled(made, fault);
    Kernel kernel = recipe.load(made.compiled.binary);
    const CacheFolder::Removed outcome = folder.store(made);
    if (log) log->stored(key, outcome);
    return kernel;
  }
};

KernelCache::KernelCache(const RuntimeOptions& options)
    : state_(std::make_unique<State>(options)) {}

KernelCache::~KernelCache() = default;

std::shared_ptr<const LoadedCode> KernelCache::get(const KernelRecipe& recipe) {
  State& state = *state_;
  const Digest key = key_of(recipe);
  const ForkDelay delay;  // a child would wait for ever on a compile whose thread it lacks
  Kernel dropped;
  std::unique_lock lock(state.mutex);
  while (true) {
    if (Kernel kernel = state.loaded.find(key, dropped)) {
      lock.unlock();
      ++state.memory_hits;
      if (state.log) state.log->found_loaded(key);
      return kernel;
    }
    const auto pending = state.pending.find(key);
    if (pending == state.pending.end()) break;
    const std::shared_future<void> done = pending->second;
    lock.unlock();
    done.wait();
    lock.lock();
  }

  // Waiters wake when this promise is destroyed. If no kernel came, each tries for itself.
  std::promise<void> fetching;
  state.pending.emplace(key, fetching.get_future());
  lock.unlock();
  Kernel kernel;
  std::exception_ptr failure;
  try {
    kernel = state.fetch(key, recipe);
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  state.pending.erase(key);
  if (failure) std::rethrow_exception(failure);
  if (!kernel && recipe.cached_only) throw NotCached();
  state.loaded.keep(key, kernel, dropped);
  return kernel;
}

Stats KernelCache::stats() const {
  return {.compiles = state_->compiles,
          .memory_hits = state_->memory_hits,
          .disk_hits = state_->disk_hits};
}

}  // namespace ixjit
