#include "tools/workload/thread_team.hpp"

#include <algorithm>
#include <chrono>
#include <system_error>

namespace ixjit::tools {

ThreadTeam::ThreadTeam(int threads) {
  for (int member = 1; member < threads; ++member) {
    try {
      workers_.emplace_back([this, member] { work(member); });
    } catch (const std::system_error&) {
      break;  // The system allows no more.
    }
  }
}

ThreadTeam::~ThreadTeam() {
  task_ = nullptr;
  ++round_;
  round_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadTeam::share_out(std::int64_t count, std::int64_t most_shares, const Task& task) {
  task_ = &task;
  count_ = count;
  shares_ = std::min(most_shares, static_cast<std::int64_t>(workers_.size()) + 1);
  busy_ = workers_.size();
  ++round_;
  round_.notify_all();
  run_share(0);
  while (busy_ != 0) std::this_thread::yield();
}

void ThreadTeam::run_share(std::int64_t member) const {
  const std::int64_t share = (count_ + shares_ - 1) / shares_;
  const std::int64_t begin = member * share;
  if (begin < count_) (*task_)(begin, std::min(begin + share, count_));
}

void ThreadTeam::work(std::int64_t member) {
  // Long enough to bridge two calls in a row, so that no timed call waits for a thread to wake.
  constexpr std::chrono::milliseconds spin_time{1};
  for (std::uint32_t seen = 0;; ++seen) {
    const auto bedtime = std::chrono::steady_clock::now() + spin_time;
    while (round_ == seen) {
      if (std::chrono::steady_clock::now() > bedtime) round_.wait(seen);
    }
    if (task_ == nullptr) return;
    run_share(member);
    --busy_;
  }
}

}  // namespace ixjit::tools
