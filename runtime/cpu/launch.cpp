#include "runtime/cpu/launch.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <functional>
#include <limits>
#include <mutex>

#include "jit/fork.hpp"

namespace ixjit::cpu {
namespace {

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

/// The boxes of one job, in row-major order.
class Boxes {
 public:
  /// A Blocking's extent, block and least.
  static constexpr std::size_t words_per_loop = 3;

  // NOLINTNEXTLINE(*-member-init): only a job's own loops are read
  Boxes(const std::int64_t* loops, std::size_t depth) : loops_(loops), depth_(depth) {}

  /// False if the job has no box at all.
  bool start_at(std::int64_t task) {
    for (std::size_t loop = depth_; loop-- > 0;) {
      if (extent(loop) <= 0) return false;
      std::int64_t begin = 0;
      if (task != 0 && block(loop) < extent(loop)) {
        const std::int64_t count =
            std::max<std::int64_t>(extent(loop) - least(loop), 0) / block(loop) + 1;
        begin = task % count * block(loop);
        task /= count;
      }
      place(loop, begin);
    }
    return true;
  }

  /// False after the last.
  bool advance() {
    for (std::size_t loop = depth_; loop-- > 0;) {
      const bool goes_on = box_[loop].end < extent(loop);
      place(loop, goes_on ? box_[loop].end : 0);
      if (goes_on) return true;
    }
    return false;
  }

  const Steps* box() const { return box_.data(); }
  std::int64_t first_step_of_last_loop() const { return depth_ == 0 ? 0 : box_[depth_ - 1].begin; }

 private:
  std::int64_t extent(std::size_t loop) const { return loops_[loop * words_per_loop]; }
  std::int64_t block(std::size_t loop) const {
    return std::max<std::int64_t>(loops_[loop * words_per_loop + 1], 1);
  }
  std::int64_t least(std::size_t loop) const { return loops_[loop * words_per_loop + 2]; }

  void place(std::size_t loop, std::int64_t begin) {
    const bool is_last = extent(loop) - begin - block(loop) < least(loop);
    box_[loop] = {begin, is_last ? extent(loop) : begin + block(loop)};
  }

  const std::int64_t* loops_;
  std::size_t depth_;
  std::array<Steps, most_loops> box_;
};

bool may_share(const Phase& phase) {
  const bool is_one_task =
      phase.jobs.size() == 1 && std::ranges::all_of(phase.jobs.front().loops, &Blocking::is_whole);
  return !phase.stays_on_one_core && !is_one_task &&
         !surely_less(phase.bytes, least_threaded_bytes);
}

}  // namespace

Launch::Launch(const Phase& phase, const KernelCode& code, std::vector<Size>& numbers)
    : code_(&code),
      first_number_(numbers.size()),
      streams_(phase.streams),
      may_share_(may_share(phase)) {
  std::vector<Size> words{phase.bytes};
  if (may_share_) {
    words.emplace_back(0);
    for (const Job& job : phase.jobs) words.push_back((words.back() + job.tasks()).size());
  }
  for (const Job& job : phase.jobs) {
    jobs_.push_back(
        {words.size(), job.loops.size(), calls_.size(), calls_.size() + job.calls.size()});
    for (const Blocking& loop : job.loops) {
      words.insert(words.end(), {loop.extent, loop.block, loop.least});
    }
    for (const Call& call : job.calls) {
      Entry entry = call.precompiled.entry;
      if (entry == nullptr && code.entries() != nullptr) entry = code.entries()[call.routine];
      calls_.push_back({entry, call.routine, words.size() + call.arguments.pointer_words});
      words.insert(words.end(), call.arguments.words.begin(), call.arguments.words.end());
    }
  }
  if (phase.condition) {
    condition_ = words.size();
    words.push_back(*phase.condition);
  }
  if (std::ranges::any_of(words, &Size::varies)) {
    numbers.insert(numbers.end(), words.begin(), words.end());
  } else {
    fixed_words_.resize(words.size());
    std::ranges::transform(words, fixed_words_.begin(), &Size::hint);
  }
}

std::size_t Launch::held_bytes() const {
  return sizeof *this + std::span(jobs_).size_bytes() + std::span(calls_).size_bytes() +
         std::span(fixed_words_).size_bytes();
}

void Launch::run_tasks(const std::int64_t* words, Tasks tasks, Bases bases, BadIndex& bad) const {
  alignas(cache_line_bytes) std::array<std::byte, task_buffer_bytes>
      buffer;  // NOLINT(*-member-init)
  const void* const*& blocks = bases[static_cast<std::size_t>(Space::workspace)];
  std::array<std::uintptr_t, 2> own_blocks{reinterpret_cast<std::uintptr_t>(blocks[0])};
  blocks = reinterpret_cast<const void* const*>(own_blocks.data());

  for (const LoadedJob& job : std::span(jobs_).subspan(tasks.job)) {
    Boxes boxes(words + job.loops, job.depth);
    for (bool has_box = boxes.start_at(tasks.skipped); has_box && tasks.count > 0; --tasks.count) {
      own_blocks[1] =
          reinterpret_cast<std::uintptr_t>(buffer.data()) -
          static_cast<std::uintptr_t>(boxes.first_step_of_last_loop()) * task_buffer_stride;
      for (std::size_t call = job.first_call; call < job.end_call; ++call) {
        const auto [entry, routine, origin] = calls_[call];
        if (entry != nullptr) [[likely]] {
          entry(words + origin, &bases, boxes.box(), &bad);
        } else {
          code_->call(routine, words + origin, &bases, boxes.box(), &bad);
        }
      }
      has_box = boxes.advance();
    }
    if (tasks.count == 0) break;
    tasks.skipped = 0;
  }
  if (streams_) finish_streaming();
}

BadIndex Launch::run(const Bases& bases, const std::int64_t* numbers,
                     const Workers& workers) const {
  const std::int64_t* words = fixed_words_.empty() ? numbers + first_number_ : fixed_words_.data();
  if (condition_) {
    const auto* workspace =
        static_cast<const std::byte*>(bases[static_cast<std::size_t>(Space::workspace)][0]);
    if (*reinterpret_cast<const std::int64_t*>(workspace + words[*condition_]) == 0) return {};
  }
  const std::int64_t bytes = words[0];
  const Context& context = workers.context;
  if (bytes >= long_work_bytes && context.before_long_work) context.before_long_work();

  const bool has_threads = workers.threads > 1 || context.parallel_for;
  if (may_share_ && bytes >= least_threaded_bytes && has_threads && words[1 + jobs_.size()] > 1) {
    return share_tasks(words, bases, workers);
  }
  BadIndex first;
  run_tasks(words, {0, 0, std::numeric_limits<std::int64_t>::max()}, bases, first);
  return first;
}

BadIndex Launch::share_tasks(const std::int64_t* words, const Bases& bases,
                             const Workers& workers) const {
  const std::span starts(words + 1, jobs_.size() + 1);
  const std::int64_t tasks = starts.back();
  const std::int64_t shares = std::min(tasks, workers.threads * shares_per_thread);
  const auto first_task = [&](std::int64_t share) {
    return tasks / shares * share + std::min(share, tasks % shares);
  };
  BadIndex first;
  SpinLock first_lock;
  auto run_share = [&](std::int64_t share) {
    const std::int64_t begin = first_task(share);
    const auto job =
        static_cast<std::size_t>(std::ranges::upper_bound(starts, begin) - starts.begin()) - 1;
    BadIndex bad;
    run_tasks(words, {job, begin - starts[job], first_task(share + 1) - begin}, bases, bad);
    if (bad.position == BadIndex::none) return;
    const std::lock_guard lock(first_lock);
    if (bad.position < first.position) first = bad;
  };
  if (workers.context.parallel_for) {
    workers.context.parallel_for(shares, std::ref(run_share));
  } else {
    const auto task = [](void* job, std::int64_t share) noexcept {
      (*static_cast<decltype(run_share)*>(job))(share);
    };
    workers.pool.run(shares, words[0], task, &run_share);
  }
  return first;
}

}  // namespace ixjit::cpu
