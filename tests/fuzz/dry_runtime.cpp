#include <array>
#include <utility>

#include "codegen/cpu/schedule.hpp"
#include "codegen/cuda/schedule.hpp"
#include "runtime/cpu/kernel_source.hpp"
#include "runtime/runtime_state.hpp"
#include "tests/fuzz/targets.hpp"

namespace fuzz {
namespace {

using namespace ixjit;

/// Emitting takes far longer than all before it, so only one kernel in so many is, drawn by key.
constexpr std::uint64_t kernels_for_each_emitted = 8;

class DryExecutable final : public Executable {
 public:
  explicit DryExecutable(std::int64_t workspace_bytes) : workspace_bytes_(workspace_bytes) {}

  void run(const Frame& /*frame*/, const Context& /*context*/) const override {
    throw std::logic_error("nothing was compiled");
  }
  Size workspace_bytes() const override { return workspace_bytes_; }
  std::size_t held_bytes() const override { return sizeof *this; }
  std::string explain(std::string_view /*stage*/) const override { return {}; }

 private:
  std::int64_t workspace_bytes_;
};

class DryBackEnd final : public BackEnd {
 public:
  explicit DryBackEnd(std::shared_ptr<BackEnd> host) : host_(std::move(host)) {}

  std::shared_ptr<const Executable> compile(const Request& request) override {
    is_refused([&] { schedule_for_cuda(request); });
    return std::make_shared<DryExecutable>(schedule_for_cpu(request));
  }

  std::size_t useful_alignment() const override { return 1; }
  std::shared_ptr<void> allocate(std::size_t bytes, void* stream) override {
    return host_->allocate(bytes, stream);
  }
  void empty_pool() override {}
  Place locate(const Tensor& /*operand*/) const override { return Place::device; }
  void copy_bytes(void* destination, const void* source, std::size_t bytes, void* stream,
                  std::string_view why) override {
    host_->copy_bytes(destination, source, bytes, stream, why);
  }
  void synchronize(void* /*stream*/) override {}

 private:
  std::int64_t schedule_for_cpu(const Request& request) const {
    CpuTarget target = machine_.target;
    target.threads = 4;
    std::int64_t workspace_bytes = request.workspace_bytes;
    expect(workspace_bytes >= 0, "a program's workspace is not negative");
    for (const Transfer* transfer : request.transfers) {
      const cpu::Kernel kernel =
          cpu::schedule(*transfer, target, request.baking, request.workspace_bytes);
      expect(kernel.workspace_bytes() >= request.workspace_bytes, "scratch follows the workspace");
      workspace_bytes = std::max<std::int64_t>(workspace_bytes, kernel.workspace_bytes());
      kernel.to_string();
      if (kernel.key().low % kernels_for_each_emitted != 0) continue;
      const std::vector<cpu::Procedure> procedures = kernel.emit();
      for (const cpu::Procedure& procedure : procedures) cpu::InterpretedProcedure{procedure};
      toolchain_.explain(procedures, "llvm");
    }
    return workspace_bytes;
  }

  static void schedule_for_cuda(const Request& request) {
    const cuda::Launches launches =
        cuda::schedule(request.transfers, request.baking, {16}, request.workspace_bytes);
    for (const cuda::Module& module : launches.modules()) {
      if (module.key().low % kernels_for_each_emitted == 0) module.source();
    }
  }

  std::shared_ptr<BackEnd> host_;
  /// The same on every machine, so that findings reproduce.
  cpu::Machine machine_ = cpu::Toolchain::machine_named("x86-64-v3");
  cpu::Toolchain toolchain_{machine_};
};

}  // namespace

const Runtime& dry_runtime() {
  static const Runtime runtime = [] {
    Runtime made({.cache_size = 0, .threads = 1});
    std::shared_ptr<BackEnd>& back_end = Runtime::State::of(made).back_end;
    back_end = std::make_shared<DryBackEnd>(back_end);
    return made;
  }();
  return runtime;
}

}  // namespace fuzz
