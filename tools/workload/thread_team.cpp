#include "tools/workload/thread_team.hpp"

#include <algorithm>
#include <chrono>
#include <system_error>

namespace ixjit::tools {

ThreadTeam::ThreadTeam(int threads) : unclaimed_(static_cast<std::size_t>(std::max(threads, 1))) {
  for (int member = 1; member < threads; ++member) {
    try {
      workers_.emplace_back([this, member] { work(member); });
    } catch (const std::system_error&) {
      break;  // The system allows no more.
    }
  }
}

ThreadTeam::~ThreadTeam() {
  leaving_ = true;
  ++round_;
  round_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadTeam::share_out(std::int64_t count, std::int64_t most_shares, const Task& task) {
  task_ = &task;
  count_ = count;
  shares_ = std::min(most_shares, static_cast<std::int64_t>(workers_.size()) + 1);
  unfinished_ = shares_;
  for (std::int64_t member = 0; member < shares_; ++member) unclaimed_[member] = true;
  ++round_;
  round_.notify_all();
  // On a busy machine a worker may have no core. Waiting for it would slow the yardstick tenfold.
  for (std::int64_t member = 0; member < shares_; ++member) run_share(member);
  while (unfinished_ != 0) std::this_thread::yield();
}

void ThreadTeam::run_share(std::int64_t member) {
  if (!unclaimed_[member].exchange(false)) return;
  const std::int64_t share = (count_ + shares_ - 1) / shares_;
  const std::int64_t begin = member * share;
  if (begin < count_) (*task_)(begin, std::min(begin + share, count_));
  --unfinished_;
}

void ThreadTeam::work(std::int64_t member) {
  // Long enough to bridge two calls in a row, so that no timed call waits for a thread to wake.
  constexpr std::chrono::milliseconds spin_time{1};
  for (std::uint32_t seen = 0;;) {
    const auto bedtime = std::chrono::steady_clock::now() + spin_time;
    while (round_ == seen) {
      if (std::chrono::steady_clock::now() > bedtime) round_.wait(seen);
    }
    seen = round_;
    if (leaving_) return;
    run_share(member);
  }
}

}  // namespace ixjit::tools
