#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "codegen/cuda/emit/launch.hpp"
#include "jit/cuda/nvrtc.hpp"
#include "jit/fork.hpp"
#include "runtime/back_end.hpp"
#include "runtime/cuda/cubin.hpp"
#include "runtime/cuda/prepared_launch.hpp"

namespace ixjit::cuda {

/// What kernels are compiled for, and with.
struct Target {
  int device;
  std::string arch;
  const BundleTarget* bundled;
  std::variant<Nvrtc, Error> compiler;  ///< what is bundled runs without one

  const Nvrtc& nvrtc() const {
    if (const Error* absence = std::get_if<Error>(&compiler)) throw *absence;
    return std::get<Nvrtc>(compiler);
  }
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
  std::vector<Size> numbers() const override { return numbers_; }
  Size workspace_bytes() const override { return workspace_bytes_; }
  std::size_t held_bytes() const override;
  std::string explain(std::string_view stage) const override;
  std::vector<std::string> schedule_names() const override { return schedule_names_; }

 private:
  struct Step {
    PreparedLaunch launch;
    std::size_t module;
    std::string kernel_name;
  };

  /// What must stay on the device while this, or a graph that captured it, can run.
  struct Resident {
    Gpu* gpu;
    std::vector<std::shared_ptr<const Cubin>> cubins;
    std::vector<FunctionHandle> functions = {};
    std::shared_ptr<void> constants = {};
    std::shared_ptr<const std::uint64_t> plan_number = {};
  };

  LaunchList(const Request& request, const Launches& launches,
             std::shared_ptr<const Target> target);

  /// What the kernels of a run need in order to report a bad index, and to stop after one.
  Run begin_run(const Frame& frame, StreamHandle stream, std::optional<GraphHandle> graph) const;

  std::shared_ptr<const Target> target_;
  std::vector<Step> steps_;
  std::vector<std::shared_ptr<const Cubin>> cubins_;  ///< by module
  std::vector<std::byte> constants_;
  std::vector<Size> numbers_;
  Size workspace_bytes_;
  BadIndexDescriber describer_;
  std::string schedule_;
  std::vector<Module> modules_;              ///< only if it is explained
  std::vector<std::string> schedule_names_;  ///< likewise
  bool checks_ = false;
  bool halts_ = false;  ///< a launch follows one that checks

  mutable Mutex loading_;
  mutable std::shared_ptr<const Resident> resident_;
  mutable std::atomic<bool> has_run_ = false;
};

}  // namespace ixjit::cuda
