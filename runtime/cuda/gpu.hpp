#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "jit/cuda/driver.hpp"
#include "jit/fork.hpp"
#include "runtime/cuda/block_pool.hpp"
#include "runtime/cuda/faults.hpp"
#include "runtime/cuda/held_memory.hpp"

namespace ixjit::cuda {

/// One device and its primary context, which it shares with every other library in the process.
/// Like that context it is never destroyed, so nothing calls the driver while the process exits.
class Gpu {
 public:
  /// A runtime error if there is no such device.
  static Gpu& get(int index);

  /// Makes the context current for the calls in its scope, then restores the caller's. Whatever
  /// follows here needs one, except the deleters of what it returns: those never call the driver.
  class Scope {
   public:
    explicit Scope(const Gpu& gpu);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    const Driver& driver_;
    bool pushed_ = false;
  };

  const Driver& driver() const { return driver_; }
  int index() const { return index_; }
  Faults& faults() { return *faults_; }
  BlockPool& pool() { return pool_; }
  HeldMemory& held() { return held_; }

  /// The graph that `stream` is being captured into, if it is.
  std::optional<GraphHandle> capture_of(StreamHandle stream) const;
  /// Keeps `payload` for as long as the graph, or anything instantiated from it, lives.
  void tie_to_graph(GraphHandle graph, std::shared_ptr<const void> payload) const;

  /// Waits for `stream`, and throws the error of a bad index that it met.
  void synchronize(StreamHandle stream);

  FunctionHandle function_in(ModuleHandle module, const std::string& name) const;

  // Kernels may still be using these when they are dropped, so they are only retired.
  std::shared_ptr<void> load_module(const std::string& cubin);
  /// Null if the device is full.
  std::shared_ptr<void> allocate(std::size_t bytes);
  std::shared_ptr<void> upload(std::span<const std::byte> bytes);

  /// Waits for the whole device, and frees what was retired. That would break a graph capture.
  void reclaim();
  /// The same, if enough has been retired to be worth the wait.
  void reclaim_if_due();

 private:
  struct Retired {
    std::vector<ModuleHandle> modules;
    std::vector<void*> blocks;
    std::size_t bytes = 0;
  };

  Gpu(const Driver& driver, int index);

  const Driver& driver_;
  int index_;
  ContextHandle context_ = nullptr;
  StreamHandle upload_stream_ = nullptr;
  Mutex mutex_;
  Retired retired_;
  BlockPool pool_{*this};
  HeldMemory held_{*this};
  std::optional<Faults> faults_;
};

/// Allows calls that are on no stream, such as an allocation, while some stream is being captured.
class OutsideCapture {
 public:
  explicit OutsideCapture(const Driver& driver) : driver_(driver) {
    driver_.thread_exchange_stream_capture_mode(&mode_);
  }
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;
  ~OutsideCapture() { driver_.thread_exchange_stream_capture_mode(&mode_); }

 private:
  const Driver& driver_;
  int mode_ = stream_capture_mode_relaxed;
};

/// Such as "sm_90".
std::string arch_of(const Driver& driver, int index);

/// One number for all the handles that name one stream in this thread. It is never zero.
std::uintptr_t identity_of(StreamHandle stream);

inline DeviceAddress device_address(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

}  // namespace ixjit::cuda
