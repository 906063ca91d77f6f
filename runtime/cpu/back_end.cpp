#include "runtime/cpu/back_end.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/fail.hpp"
#include "codegen/cpu/schedule.hpp"
#include "runtime/cpu/kernel_source.hpp"
#include "runtime/cpu/launch.hpp"
#include "runtime/cpu/memory_pool.hpp"

namespace ixjit::cpu {
namespace {

/// What a back end's Executables share with it, and may keep after it is gone.
struct Host {
  Host(const RuntimeOptions& options, std::shared_ptr<KernelCache> cache, Loader loader)
      : source(options, std::move(cache), loader),
        threads(options.threads.value_or(1)),
        pool(threads, [idle = memory]() mutable { idle.tidy(); }) {}

  KernelSource source;
  int threads;
  MemoryPool memory;
  ThreadPool pool;
};

/// Whether a stage of this thread's call has been interpreted.
thread_local bool call_fell_back = false;

class CpuExecutable final : public Executable {
 public:
  CpuExecutable(const Request& request, std::shared_ptr<Host> host)
      : host_(std::move(host)),
        constants_(request.constants.begin(), request.constants.end()),
        workspace_bytes_(request.workspace_bytes),
        describe_bad_index_(request.describe_bad_index),
        ends_call_(request.ends_call),
        may_interpret_(host_->source.cache().policy() == CompilePolicy::background ||
                       host_->source.cache().policy() == CompilePolicy::never) {}

  /// Adds the next step.
  void add(Kernel kernel, const Request& request) {
    workspace_bytes_ = greatest(workspace_bytes_, kernel.workspace_bytes());
    if (kernel.routine_count() > 0) {
      const auto& code = code_.emplace_back(host_->source.code_of(kernel, request.origin));
      for (const Phase& phase : kernel.phases) launches_.emplace_back(phase, *code, numbers_);
    }
    if (request.is_explained) {
      schedules_ += kernel.to_string();
      kernels_.push_back(std::move(kernel));
    }
  }

  void run(const Frame& frame, const Context& context) const override {
    if (!host_->source.runs_here()) {
      fail(ErrorKind::runtime, "this machine cannot run code for {}; unset IXJIT_CPU",
           host_->source.target().name);
    }
    const bool falls_back = may_interpret_ && note_fallback();
    const void* workspace = frame.workspace;
    const void* constants = constants_.data();
    const Bases bases{frame.inputs, frame.results, &workspace, &constants};
    for (const Launch& launch : launches_) {
      const BadIndex bad = launch.run(bases, frame.numbers, {host_->pool, host_->threads, context});
      if (bad.position != BadIndex::none) {
        throw describe_bad_index_(frame.tape_inputs, bad.position, bad.value);
      }
    }
    if (falls_back) hasten();
  }

  void hasten() const {
    for (const auto& code : code_) host_->source.hasten(code);
  }

  std::vector<std::string> schedule_names() const override {
    std::vector<std::string> names;
    for (const Kernel& kernel : kernels_) names.push_back(kernel.techniques());
    return names;
  }

  std::vector<Size> numbers() const override { return numbers_; }
  Size workspace_bytes() const override { return workspace_bytes_; }

  std::size_t held_bytes() const override {
    std::size_t bytes = sizeof *this + constants_.size() + std::span(numbers_).size_bytes();
    for (const Launch& launch : launches_) bytes += launch.held_bytes();
    for (const auto& code : code_) bytes += code->held_bytes();
    return bytes;
  }

  std::string explain(std::string_view stage) const override {
    if (stage != "schedule" && stage != "llvm" && stage != "asm") {
      fail(ErrorKind::value,
           "explain: the CPU's stages are transfer, schedule, llvm and asm, not '{}'", stage);
    }
    if (stage == "schedule") return schedules_;
    std::string text;
    for (const Kernel& kernel : kernels_) {
      text += host_->source.toolchain().explain(kernel.emit(), stage);
    }
    return text;
  }

 private:
  /// Whether some kernel is not ready yet.
  bool note_fallback() const {
    const bool falls_back =
        std::ranges::any_of(code_, [](const auto& code) { return code->entries() == nullptr; });
    call_fell_back |= falls_back;
    if (ends_call_ && std::exchange(call_fell_back, false)) host_->source.cache().count_fallback();
    return falls_back;
  }

  std::shared_ptr<Host> host_;
  std::vector<std::byte> constants_;
  Size workspace_bytes_;
  std::vector<Size> numbers_;
  BadIndexDescriber describe_bad_index_;
  bool ends_call_;
  bool may_interpret_;
  std::vector<Kernel> kernels_;  ///< only to be explained
  std::string schedules_;        ///< likewise, as they were while their Tape recorded
  std::vector<std::shared_ptr<KernelCode>> code_;
  std::vector<Launch> launches_;
};

class CpuBackEnd final : public BackEnd {
 public:
  CpuBackEnd(const RuntimeOptions& options, std::shared_ptr<KernelCache> cache,
             const std::function<void(CpuTarget&)>& adjust, Loader loader)
      : host_(std::make_shared<Host>(options, std::move(cache), loader)),
        target_(host_->source.target()) {
    target_.threads = host_->threads;
    adjust(target_);
  }

  std::shared_ptr<const Executable> compile(const Request& request) override {
    auto executable = std::make_shared<CpuExecutable>(request, host_);
    const bool takes_variants =
        request.for_any_threads && host_->source.cache().policy() == CompilePolicy::wait;
    for (const Transfer* transfer : request.transfers) {
      // Kernels run one after another, so all take their scratch from the same place.
      const auto scheduled = [&](std::optional<std::size_t> variant) {
        return schedule(*transfer, target_, request.baking, request.workspace_bytes, variant);
      };
      Kernel kernel = scheduled(std::nullopt);
      for (std::size_t other = 0; takes_variants && other < kernel.variants(); ++other) {
        host_->source.code_of(scheduled(other), request.origin);
      }
      executable->add(std::move(kernel), request);
    }
    // A call is answered first.
    if (request.is_explained) executable->hasten();
    return executable;
  }

  std::size_t useful_alignment() const override { return 1; }

  std::shared_ptr<void> allocate(std::size_t bytes, void* /*stream*/) override {
    return host_->memory.allocate(bytes);
  }
  void empty_pool() override { host_->memory.empty(); }

  Place locate(const Tensor& /*operand*/) const override { return Place::device; }

  void copy_bytes(void* destination, const void* source, std::size_t bytes, void* /*stream*/,
                  std::string_view /*why*/) override {
    if (bytes != 0) std::memmove(destination, source, bytes);
  }

  void synchronize(void* /*stream*/) override {}

 private:
  std::shared_ptr<Host> host_;
  CpuTarget target_;
};

}  // namespace

std::shared_ptr<BackEnd> make_back_end(const RuntimeOptions& options,
                                       std::shared_ptr<KernelCache> cache,
                                       const std::function<void(CpuTarget&)>& adjust,
                                       Loader loader) {
  return std::make_shared<CpuBackEnd>(options, std::move(cache), adjust, loader);
}

}  // namespace ixjit::cpu

namespace ixjit {

std::shared_ptr<BackEnd> make_cpu_back_end(const RuntimeOptions& options,
                                           std::shared_ptr<KernelCache> cache) {
  return cpu::make_back_end(options, std::move(cache), [](CpuTarget&) {});
}

std::vector<std::pair<std::string, std::string>> cpu_info(const RuntimeOptions& options) {
  try {
    const cpu::Machine machine = cpu::Toolchain::machine_named(options.cpu);
    const CpuTarget& target = machine.target;
    const std::string identity(cpu::Toolchain(machine).identity());
    return {{"compiler", identity.substr(0, identity.find(' ', identity.find(' ') + 1))},
            {"cpu", fmt::format("{}, {}-bit vectors; caches of {} KiB, {} KiB and {} KiB",
                                target.name, 8 * target.vector_bytes, target.l1_bytes >> 10,
                                target.l2_bytes >> 10, target.last_cache_bytes >> 10)}};
  } catch (const Error& error) {
    return {{"cpu", error.what()}};
  }
}

}  // namespace ixjit
