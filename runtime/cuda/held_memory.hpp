#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "jit/cuda/driver.hpp"
#include "jit/fork.hpp"

namespace ixjit::cuda {

class Gpu;

/// Memory that kernels may still be using, and whose allocator would hand it out again regardless,
/// as that of pinned memory does. Its owners are let go only on a thread that calls us, under no
/// lock and outside a capture, so their deleters may do anything.
class HeldMemory {
 public:
  using Owners = std::vector<std::shared_ptr<void>>;

  explicit HeldMemory(Gpu& gpu) : gpu_(gpu) {}

  /// Until the work that is now on `stream` is done; under capture, for as long as the graph lives.
  void hold(Owners owners, StreamHandle stream);

  /// Lets go of those whose work is done. It does not wait.
  void release();

  bool is_empty() const { return is_empty_.load(std::memory_order_relaxed); }

 private:
  struct Batch {
    std::shared_ptr<void> event;
    Owners owners;
  };

  std::shared_ptr<void> record_event(StreamHandle stream) const;

  Gpu& gpu_;
  Mutex mutex_;
  std::map<std::uintptr_t, std::deque<Batch>> by_stream_;
  std::vector<Owners> left_by_graphs_;
  std::atomic<bool> is_empty_ = true;
};

}  // namespace ixjit::cuda
