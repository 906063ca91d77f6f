#include "jit/kernel_cache.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <future>
#include <ixjit/internal/lru.hpp>
#include <unordered_map>

#include "base/fail.hpp"
#include "base/interrupt.hpp"
#include "jit/bundle.hpp"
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
  bool is_new = false;  ///< this process compiled it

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

constexpr std::array<std::string_view, 4> policy_names{"wait", "background", "never", "error"};

thread_local KernelCache::Tally own_tally;

}  // namespace

CompilePolicy parse_policy(std::string_view name) {
  const auto* found = std::ranges::find(policy_names, name);
  if (found == policy_names.end()) {
    fail(ErrorKind::value,
         "compile (IXJIT_COMPILE) is '{}'; it must be wait, background, never or error", name);
  }
  return static_cast<CompilePolicy>(found - policy_names.begin());
}

struct KernelCache::State {
  explicit State(const RuntimeOptions& options)
      : folder(options.cache_dir.value_or(""), options.cache_size.value_or(0)),
        policy(parse_policy(options.compile.value_or("wait"))),
        bundle_path(options.bundle.value_or("")),
        bundle(bundle_path.empty() ? Bundle() : load_bundle(bundle_path)) {
    if (options.log.value_or(false)) log.emplace(folder);
  }

  const CacheFolder folder;
  const CompilePolicy policy;
  const std::string bundle_path;
  const Bundle bundle;
  std::shared_ptr<Bundle> gathered;
  std::optional<KernelLog> log;

  const std::shared_ptr<KernelIndex> index =
      std::make_shared<KernelIndex>();  ///< its mutex guards these too
  Lru<Kernel> kept;
  std::unordered_map<Digest, std::shared_future<void>, Digest::Hash> pending;
  std::atomic<std::uint64_t> compiles = 0;
  std::atomic<std::uint64_t> memory_hits = 0;
  std::atomic<std::uint64_t> disk_hits = 0;
  std::atomic<std::uint64_t> fallbacks = 0;

  /// Unless it `may_compile`, it neither does that nor waits for a compile, and may give null.
  Kernel find(const KernelRecipe& recipe, bool may_compile);

  /// From the bundle, from disk, or else from the compiler. False if it would have to compile.
  bool fetch(Listed& kernel, const KernelRecipe& recipe, bool may_compile) {
    if (recipe.bundled != nullptr && recipe.bundled->kernels.contains(recipe.spec)) {
      const StoredKernel& bundled = recipe.bundled->kernels.at(recipe.spec);
      kernel.load(recipe, bundled.compiled.binary);
      ++disk_hits;
      if (log)
        log_line(fmt::format("found among the bundle's {}: {}", recipe.target, recipe.origin));
      return true;
    }
    ReadEntry entry = folder.load(kernel.key);
    if (const auto* stored = std::get_if<StoredKernel>(&entry)) {
      try {
        kernel.load(recipe, stored->compiled.binary);
        ++disk_hits;
        if (log) log->found_on_disk(*stored);
        return true;
      } catch (const Error& error) {
        entry =
            EntryFault{EntryFault::Kind::damaged, fmt::format("did not load: {}", error.what())};
      }
    }
    ++own_tally.not_stored;
    if (may_compile) compile(kernel, recipe, std::get<EntryFault>(entry));
    return may_compile;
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
    kernel.is_new = true;
    if (!gathered) return;
    made.key = recipe.spec;
    gathered->targets.back().kernels.emplace(recipe.spec, std::move(made));
  }

  [[noreturn]] void refuse(const KernelRecipe& recipe) const {
    std::string remedy = "warm the cache or serve a bundle";
    if (!bundle_path.empty()) {
      remedy = recipe.bundled != nullptr
                   ? fmt::format("the bundle {} lacks it", bundle_path)
                   : fmt::format("the bundle {} has no target for {}", bundle_path, recipe.target);
    }
    fail(ErrorKind::runtime, "no kernel is ready for {}, and compile (IXJIT_COMPILE) is '{}'; {}",
         recipe.origin, policy_names[static_cast<std::size_t>(policy)], remedy);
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

Kernel KernelCache::State::find(const KernelRecipe& recipe, bool may_compile) {
  poll_interrupt();
  const Digest key = key_of(recipe);
  const ForkDelay delay;  // a child would wait for ever on a compile whose thread it lacks
  std::shared_ptr<const Listed> listed;  // to drop it may take the lock
  std::unique_lock lock(index->mutex);
  while (may_compile && pending.contains(key)) {
    const std::shared_future<void> done = pending[key];
    lock.unlock();
    done.wait();
    lock.lock();
  }
  if (index->kernels.contains(key)) listed = index->kernels[key].lock();
  if (listed) {
    Kernel kernel = keep(listed, std::move(lock));
    ++memory_hits;
    if (listed->is_new) ++own_tally.not_stored;
    if (log) log->found_loaded(key);
    return kernel;
  }

  // Waiters wake when this promise is destroyed. If no kernel came, each tries for itself.
  std::promise<void> fetching;
  if (may_compile) pending.emplace(key, fetching.get_future());
  lock.unlock();
  ++own_tally.not_loaded;
  std::exception_ptr failure;
  try {
    const auto fresh = std::make_shared<Listed>(index, key);
    if (fetch(*fresh, recipe, may_compile)) listed = fresh;
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  if (may_compile) pending.erase(key);
  if (failure) std::rethrow_exception(failure);
  if (!listed) return nullptr;
  index->kernels[key] = listed;
  return keep(listed, std::move(lock));
}

Kernel KernelCache::get(const KernelRecipe& recipe) {
  return state_->find(recipe, /*may_compile=*/true);
}

Kernel KernelCache::obtain(const KernelRecipe& recipe) {
  const bool waits = policy() == CompilePolicy::wait ||
                     (policy() == CompilePolicy::background && !recipe.can_be_interpreted);
  Kernel kernel = state_->find(recipe, waits);
  if (kernel) return kernel;
  if (policy() == CompilePolicy::error || !recipe.can_be_interpreted) state_->refuse(recipe);
  if (state_->log) log_line(fmt::format("answering without a kernel: {}", recipe.origin));
  return nullptr;
}

CompilePolicy KernelCache::policy() const { return state_->policy; }

const CacheFolder& KernelCache::folder() const { return state_->folder; }

const Bundle& KernelCache::bundle() const { return state_->bundle; }

void KernelCache::gather_into(std::shared_ptr<Bundle> bundle) {
  state_->gathered = std::move(bundle);
}

Bundle* KernelCache::gathered() const { return state_->gathered.get(); }

void KernelCache::count_fallback() { ++state_->fallbacks; }

void KernelCache::log_failure(std::string_view origin, const char* why) const {
  // It allocates nothing, since the cause may be a lack of memory.
  if (!state_->log) return;
  std::fprintf(stderr, "ixjit: could not compile %.*s: %s\n", static_cast<int>(origin.size()),
               origin.data(), why);
}

KernelCache::Tally KernelCache::tally() { return own_tally; }

Stats KernelCache::stats() const {
  return {.compiles = state_->compiles,
          .memory_hits = state_->memory_hits,
          .disk_hits = state_->disk_hits,
          .fallbacks = state_->fallbacks};
}

}  // namespace ixjit
