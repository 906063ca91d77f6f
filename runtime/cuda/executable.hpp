#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "codegen/cuda/emit/launch.hpp"
#include "jit/cuda/nvrtc.hpp"
#include "jit/fork.hpp"
#include "runtime/back_end.hpp"
#include "runtime/cuda/faults.hpp"
#include "runtime/cuda/kernel.hpp"

namespace ixjit::cuda {

/// What kernels are compiled for, and with.
struct Target {
  int device;
  std::string arch;
  Nvrtc nvrtc;
};

/// A Request as launches.
class LaunchList : public Executable {
 public:
  /// As `BackEnd::compile`.
  static std::shared_ptr<const LaunchList> make(const Request& request,
                                                std::shared_ptr<const Target> target,
                                                KernelCache& cache);

  /// Puts its kernels and constants on the device. The first run does, if nobody has.
  void load() const;

  void run(const Frame& frame, const Context& context) const override;
  Size workspace_bytes() const override { return workspace_bytes_; }
  std::size_t held_bytes() const override;
  std::string explain(std::string_view stage) const override;

 private:
  /// What must stay on the device while this, or a graph that captured it, can run.
  struct Resident {
    Gpu* gpu;
    std::vector<std::shared_ptr<const Kernel>> kernels;
    std::vector<FunctionHandle> functions = {};
    std::shared_ptr<void> constants = {};
    std::shared_ptr<const std::uint64_t> plan_number = {};
  };

  LaunchList(const Request& request, std::shared_ptr<const Target> target);

  void launch(std::size_t index, Run run, const Frame& frame, StreamHandle stream) const;
  std::uintptr_t resolve(const Pointer& pointer, const Frame& frame) const;

  std::shared_ptr<const Target> target_;
  std::vector<Launch> launches_;
  std::vector<std::shared_ptr<const Kernel>> kernels_;
  std::vector<std::byte> constants_;
  Faults::Describer describer_;
  std::size_t workspace_bytes_ = 0;
  bool checks_ = false;
  bool halts_ = false;  ///< a launch follows one that checks

  mutable Mutex loading_;
  mutable std::shared_ptr<const Resident> resident_;
  mutable std::atomic<bool> has_run_ = false;
};

}  // namespace ixjit::cuda
