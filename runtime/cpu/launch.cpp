#include "runtime/cpu/launch.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <functional>
#include <mutex>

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

Launch::Launch(const Phase& phase, std::span<const Entry> entries)
    : jobs_(1),
      bytes_(phase.bytes),
      streams_(phase.streams),
      is_small_(phase.bytes < least_threaded_bytes || phase.stays_on_one_core) {
  for (const Job& job : phase.jobs) {
    loops_.insert(loops_.end(), job.loops.begin(), job.loops.end());
    for (const Call& call : job.calls) {
      const Entry entry = call.precompiled.entry ? call.precompiled.entry : entries[call.routine];
      calls_.push_back({entry, arguments_.size() + call.arguments.pointer_words});
      arguments_.insert(arguments_.end(), call.arguments.words.begin(), call.arguments.words.end());
    }
    jobs_.push_back({jobs_.back().task + job.tasks(), loops_.size(), calls_.size()});
  }
}

std::size_t Launch::held_bytes() const {
  return sizeof *this + std::span(jobs_).size_bytes() + std::span(loops_).size_bytes() +
         std::span(calls_).size_bytes() + std::span(arguments_).size_bytes();
}

void Launch::run_tasks(Steps tasks, Bases bases, BadIndex& bad) const {
  alignas(cache_line_bytes) std::array<std::byte, task_buffer_bytes>
      buffer;  // NOLINT(*-member-init)
  const void* const*& blocks = bases[static_cast<std::size_t>(Space::workspace)];
  std::array<std::uintptr_t, 2> own_blocks{reinterpret_cast<std::uintptr_t>(blocks[0])};
  blocks = reinterpret_cast<const void* const*>(own_blocks.data());

  std::array<Steps, most_loops> box;  // NOLINT(*-member-init): only a job's own loops are read
  auto next = std::ranges::upper_bound(jobs_, tasks.begin, {}, &JobStart::task);
  for (std::int64_t task = tasks.begin; task < tasks.end; ++task) {
    if (task == next->task) ++next;
    const JobStart& job = *(next - 1);
    const std::size_t loops = next->loop - job.loop;
    std::int64_t rest = task - job.task;
    for (std::size_t depth = loops; depth-- > 0;) {
      const Blocking& loop = loops_[job.loop + depth];
      const std::int64_t outer = rest == 0 ? 0 : rest / loop.count();
      box[depth] = loop.steps(outer == 0 ? rest : rest - outer * loop.count());
      rest = outer;
    }
    const std::int64_t first_step = loops == 0 ? 0 : box[loops - 1].begin;
    own_blocks[1] = reinterpret_cast<std::uintptr_t>(buffer.data()) -
                    static_cast<std::uintptr_t>(first_step) * task_buffer_stride;
    for (std::size_t call = job.call; call < next->call; ++call) {
      calls_[call].entry(arguments_.data() + calls_[call].origin, &bases, box.data(), &bad);
    }
  }
  if (streams_) finish_streaming();
}

BadIndex Launch::run(const Bases& bases, const Workers& workers) const {
  const Context& context = workers.context;
  if (bytes_ >= long_work_bytes && context.before_long_work) context.before_long_work();

  BadIndex first;
  const std::int64_t tasks = jobs_.back().task;
  const bool has_threads = workers.threads > 1 || context.parallel_for;
  if (tasks == 1 || is_small_ || !has_threads) {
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
    workers.pool.run(shares, bytes_, task, &run_share);
  }
  return first;
}

}  // namespace ixjit::cpu
