#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <thread>
#include <vector>

namespace ixjit::tools {

/// Persistent threads for the yardsticks, so that they share no code with what they measure.
/// One thread at a time may use it.
class ThreadTeam {
 public:
  using Task = std::function<void(std::int64_t begin, std::int64_t end)>;

  /// The caller is one of the `threads`.
  explicit ThreadTeam(int threads);
  ThreadTeam(const ThreadTeam&) = delete;
  ThreadTeam& operator=(const ThreadTeam&) = delete;
  ~ThreadTeam();

  /// Cuts 0 to `count` into a range a thread, or fewer where `bytes` of traffic is too little.
  template <class Body>
  void split(std::int64_t count, std::int64_t bytes, const Body& body) {
    if (bytes < 2 * least_bytes_a_thread || workers_.empty()) {
      body(0, count);
    } else {
      share_out(count, bytes / least_bytes_a_thread, std::cref(body));
    }
  }

 private:
  /// A spinning worker pays for itself from about 128 KiB in all.
  static constexpr std::int64_t least_bytes_a_thread = std::int64_t{64} << 10;

  void share_out(std::int64_t count, std::int64_t most_shares, const Task& task);
  void run_share(std::int64_t member);
  void work(std::int64_t member);

  const Task* task_ = nullptr;
  std::int64_t count_ = 0;
  std::int64_t shares_ = 0;
  std::atomic<std::uint32_t> round_ = 0;
  std::atomic<std::int64_t> unfinished_ = 0;
  std::atomic<bool> leaving_ = false;
  std::vector<std::atomic<bool>> unclaimed_;  ///< by share
  std::vector<std::thread> workers_;
};

}  // namespace ixjit::tools
