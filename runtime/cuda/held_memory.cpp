#include "runtime/cuda/held_memory.hpp"

#include <mutex>
#include <utility>

#include "runtime/cuda/gpu.hpp"

namespace ixjit::cuda {

void HeldMemory::hold(Owners owners, StreamHandle stream) {
  if (const std::optional<GraphHandle> graph = gpu_.capture_of(stream)) {
    // The driver drops a graph's objects on a thread of its own, which must not call CUDA.
    auto leave = [this, owners = std::move(owners)](const void*) mutable {
      const std::scoped_lock lock(mutex_);
      left_by_graphs_.push_back(std::move(owners));
      is_empty_ = false;
    };
    gpu_.tie_to_graph(*graph, {nullptr, std::move(leave)});
    return;
  }
  std::erase_if(owners, [&](const auto& owner) { return BlockPool::is_ordered_by(owner, stream); });
  if (!owners.empty()) {
    Batch batch{record_event(stream), std::move(owners)};
    const std::scoped_lock lock(mutex_);
    by_stream_[identity_of(stream)].push_back(std::move(batch));
    is_empty_ = false;
  }
  release();
}

void HeldMemory::release() {
  if (is_empty()) return;
  std::vector<Owners> done;
  const Driver& driver = gpu_.driver();
  const OutsideCapture outside(driver);
  const std::scoped_lock lock(mutex_);
  done.swap(left_by_graphs_);
  for (auto& [stream, batches] : by_stream_) {
    // After any other error, the device runs nothing more.
    while (!batches.empty() && driver.event_query(batches.front().event.get()) != error_not_ready) {
      done.push_back(std::move(batches.front().owners));
      batches.pop_front();
    }
  }
  std::erase_if(by_stream_, [](const auto& stream) { return stream.second.empty(); });
  is_empty_ = by_stream_.empty();
}

std::shared_ptr<void> HeldMemory::record_event(StreamHandle stream) const {
  const Driver& driver = gpu_.driver();
  EventHandle made = nullptr;
  driver.check(driver.event_create(&made, event_disable_timing), "make an event");
  std::shared_ptr<void> event(made, driver.event_destroy);
  driver.check(driver.event_record(made, stream), "record an event");
  return event;
}

}  // namespace ixjit::cuda
