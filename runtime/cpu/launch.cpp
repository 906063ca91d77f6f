#include "runtime/cpu/launch.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <functional>
#include <mutex>
#include <span>
#include <utility>

#include "jit/fork.hpp"

namespace ixjit::cpu {
namespace {

/// Below this much traffic even a worker that is still spinning costs more than it saves.
constexpr std::int64_t least_threaded_bytes = std::int64_t{256} << 10;

/// Work that takes long enough for the host's other threads to notice: some tens of microseconds.
constexpr std::int64_t long_work_bytes = std::int64_t{1} << 20;

/// Enough shares that threads finish together, and few enough that claiming one is cheap.
constexpr std::int64_t shares_per_thread = 32;

/// As many as a LoopSet can name.
constexpr std::size_t most_loops = 64;

void finish_streaming() {
#if defined(__x86_64__)
  __builtin_ia32_sfence();
#else
  std::atomic_thread_fence(std::memory_order_seq_cst);
#endif
}

}  // namespace

Launch::Launch(Phase phase, std::vector<Entry> entries)
    : phase_(std::move(phase)), entries_(std::move(entries)) {
  for (std::int64_t end = 0; const Job& job : phase_.jobs) task_ends_.push_back(end += job.tasks());
}

std::size_t Launch::held_bytes() const {
  std::size_t bytes = sizeof *this + std::span(entries_).size_bytes();
  for (const Job& job : phase_.jobs) {
    bytes += sizeof job + std::span(job.loops).size_bytes();
    for (const Call& call : job.calls) {
      bytes += sizeof call + std::span(call.arguments.words).size_bytes();
    }
  }
  return bytes;
}

void Launch::run_tasks(Steps tasks, Bases bases, BadIndex& bad) const {
  alignas(cache_line_bytes) std::array<std::byte, task_buffer_bytes>
      buffer;  // NOLINT(*-member-init)
  const void* const*& blocks = bases[static_cast<std::size_t>(Space::workspace)];
  std::array<std::uintptr_t, 2> own_blocks{reinterpret_cast<std::uintptr_t>(blocks[0])};
  blocks = reinterpret_cast<const void* const*>(own_blocks.data());

  std::array<Steps, most_loops> box;  // NOLINT(*-member-init): only a job's own loops are read
  auto job_end = std::ranges::upper_bound(task_ends_, tasks.begin);
  for (std::int64_t task = tasks.begin; task < tasks.end; ++task) {
    if (task == *job_end) ++job_end;
    const Job& job = phase_.jobs[static_cast<std::size_t>(job_end - task_ends_.begin())];
    std::int64_t rest = task - (job_end == task_ends_.begin() ? 0 : *(job_end - 1));
    for (std::size_t depth = job.loops.size(); depth-- > 0;) {
      const Blocking& loop = job.loops[depth];
      const std::int64_t outer = rest == 0 ? 0 : rest / loop.count();
      box[depth] = loop.steps(outer == 0 ? rest : rest - outer * loop.count());
      rest = outer;
    }
    const std::int64_t first_step = job.loops.empty() ? 0 : box[job.loops.size() - 1].begin;
    own_blocks[1] = reinterpret_cast<std::uintptr_t>(buffer.data()) -
                    static_cast<std::uintptr_t>(first_step) * task_buffer_stride;
    for (const Call& call : job.calls) {
      const Entry entry = call.precompiled.entry ? call.precompiled.entry : entries_[call.routine];
      entry(call.arguments.origin(), &bases, box.data(), &bad);
    }
  }
  if (phase_.streams) finish_streaming();
}

BadIndex Launch::run(const Bases& bases, const Workers& workers) const {
  const Context& context = workers.context;
  if (phase_.bytes >= long_work_bytes && context.before_long_work) context.before_long_work();

  BadIndex first;
  const std::int64_t tasks = task_ends_.back();
  const bool has_threads = workers.threads > 1 || context.parallel_for;
  const bool is_small = phase_.bytes < least_threaded_bytes || phase_.stays_on_one_core;
  if (tasks == 1 || is_small || !has_threads) {
    run_tasks({0, tasks}, bases, first);
    return first;
  }

  const std::int64_t shares = std::min(tasks, workers.threads * shares_per_thread);
  const auto first_task = [&](std::int64_t share) {
    return tasks / shares * share + std::min(share, tasks % shares);
  };
  SpinLock first_lock;
  auto run_share = [&](std::int64_t share) {
    BadIndex bad;
    run_tasks({first_task(share), first_task(share + 1)}, bases, bad);
    if (bad.position == BadIndex::none) return;
    const std::lock_guard lock(first_lock);
    if (bad.position < first.position) first = bad;
  };
  if (context.parallel_for) {
    context.parallel_for(shares, std::ref(run_share));
  } else {
    const auto task = [](void* job, std::int64_t share) noexcept {
      (*static_cast<decltype(run_share)*>(job))(share);
    };
    workers.pool.run(shares, phase_.bytes, task, &run_share);
  }
  return first;
}

}  // namespace ixjit::cpu
