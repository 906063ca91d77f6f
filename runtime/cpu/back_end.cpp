#include "runtime/cpu/back_end.hpp"

#include <algorithm>
#include <cstring>
#include <thread>
#include <utility>

#include "base/fail.hpp"
#include "codegen/cpu/schedule.hpp"
#include "jit/cpu/compiler.hpp"
#include "runtime/cpu/launch.hpp"
#include "runtime/cpu/memory_pool.hpp"

namespace ixjit::cpu {
namespace {

/// What this machine can count on. A guest with two CPUs sees a server's whole last cache, while
/// its neighbours fill most of it. That of a desktop or of one chiplet counts in full.
std::int64_t share_of_last_cache(std::int64_t bytes) {
  static const std::int64_t cpus = std::thread::hardware_concurrency();
  constexpr std::int64_t most_per_cpu = std::int64_t{4} << 20;
  constexpr std::int64_t small_cache = std::int64_t{32} << 20;
  return std::min(bytes, std::max(small_cache, cpus * most_per_cpu));
}

/// What a back end's Executables share with it, and may keep after it is gone.
struct Host {
  Host(const RuntimeOptions& options, Loader given)
      : compiler(options.cpu),
        loader(!given && compiler.runs_here() ? load_object : given),
        threads(options.threads.value_or(1)),
        pool(threads, [idle = memory]() mutable { idle.tidy(); }) {}

  Compiler compiler;
  Loader loader;  ///< null if the code cannot run here
  int threads;
  MemoryPool memory;
  ThreadPool pool;
};

std::shared_ptr<const LoadedCode> code_of(const Kernel& kernel, const Request& request,
                                          const Host& host, KernelCache& cache) {
  const Compiler& compiler = host.compiler;
  const auto compile = [&] {
    auto [object, source] = compiler.compile([&](llvm::Module& module) { kernel.emit(module); });
    return CompiledKernel{
        std::move(object),
        {request.origin, kernel.techniques(), kernel.spec_text(), std::move(source)}};
  };
  const auto link = [&](const std::string& object) -> std::shared_ptr<const LoadedCode> {
    if (!host.loader) return std::make_shared<LoadedCode>();
    return host.loader(object);
  };
  return cache.get({kernel.key(), compiler.target().name, compiler.identity(), compile, link});
}

class CpuExecutable final : public Executable {
 public:
  CpuExecutable(const Request& request, std::shared_ptr<Host> host)
      : host_(std::move(host)),
        constants_(request.constants.begin(), request.constants.end()),
        workspace_bytes_(request.workspace_bytes),
        describe_bad_index_(request.describe_bad_index) {}

  /// Adds the next step.
  void add(Kernel kernel, const Request& request, KernelCache& cache) {
    workspace_bytes_ = greatest(workspace_bytes_, kernel.workspace_bytes());
    if (kernel.routine_count() > 0) {
      const auto& code = code_.emplace_back(code_of(kernel, request, *host_, cache));
      if (host_->loader) add_launches(kernel, static_cast<const LoadedObject&>(*code));
    }
    if (request.is_explained) {
      schedules_ += kernel.to_string();
      kernels_.push_back(std::move(kernel));
    }
  }

  void run(const Frame& frame, const Context& context) const override {
    if (!host_->loader) {
      fail(ErrorKind::runtime, "this machine cannot run code for {}; unset IXJIT_CPU",
           host_->compiler.target().name);
    }
    const void* workspace = frame.workspace;
    const void* constants = constants_.data();
    const Bases bases{frame.inputs, frame.results, &workspace, &constants};
    for (const Launch& launch : launches_) {
      const BadIndex bad = launch.run(bases, frame.numbers, {host_->pool, host_->threads, context});
      if (bad.position != BadIndex::none) {
        throw describe_bad_index_(frame.tape_inputs, bad.position, bad.value);
      }
    }
  }

  std::vector<Size> numbers() const override { return numbers_; }
  Size workspace_bytes() const override { return workspace_bytes_; }

  std::size_t held_bytes() const override {
    std::size_t bytes = sizeof *this + constants_.size() + std::span(numbers_).size_bytes();
    for (const Launch& launch : launches_) bytes += launch.held_bytes();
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
      const auto emit = [&](llvm::Module& module) { kernel.emit(module); };
      if (stage == "llvm") text += host_->compiler.source(emit);
      if (stage == "asm") text += host_->compiler.assembly(emit);
    }
    return text;
  }

 private:
  void add_launches(const Kernel& kernel, const LoadedObject& code) {
    std::vector<Entry> entries;
    for (std::size_t routine = 0; routine < kernel.routine_count(); ++routine) {
      entries.push_back(reinterpret_cast<Entry>(code.find(Kernel::routine_name(routine))));
    }
    for (const Phase& phase : kernel.phases) launches_.emplace_back(phase, entries, numbers_);
  }

  std::shared_ptr<Host> host_;
  std::vector<std::byte> constants_;
  Size workspace_bytes_;
  std::vector<Size> numbers_;
  BadIndexDescriber describe_bad_index_;
  std::vector<Kernel> kernels_;  ///< only to be explained
  std::string schedules_;        ///< likewise, as they were while their Tape recorded
  std::vector<std::shared_ptr<const LoadedCode>> code_;
  std::vector<Launch> launches_;
};

class CpuBackEnd final : public BackEnd {
 public:
  CpuBackEnd(const RuntimeOptions& options, std::shared_ptr<KernelCache> cache,
             const std::function<void(CpuTarget&)>& adjust, Loader loader)
      : host_(std::make_shared<Host>(options, loader)),
        target_(host_->compiler.target()),
        cache_(std::move(cache)) {
    target_.threads = host_->threads;
    target_.last_cache_bytes = share_of_last_cache(target_.last_cache_bytes);
    adjust(target_);
  }

  std::shared_ptr<const Executable> compile(const Request& request) override {
    auto executable = std::make_shared<CpuExecutable>(request, host_);
    for (const Transfer* transfer : request.transfers) {
      // Kernels run one after another, so all take their scratch from the same place.
      const auto scheduled = [&](std::optional<std::size_t> variant) {
        return schedule(*transfer, target_, request.baking, request.workspace_bytes, variant);
      };
      Kernel kernel = scheduled(std::nullopt);
      for (std::size_t other = 0; request.for_any_threads && other < kernel.variants(); ++other) {
        code_of(scheduled(other), request, *host_, *cache_);
      }
      executable->add(std::move(kernel), request, *cache_);
    }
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
  std::shared_ptr<KernelCache> cache_;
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
    const cpu::Compiler compiler(options.cpu);
    const CpuTarget& target = compiler.target();
    const std::string& identity = compiler.identity();
    return {{"compiler", identity.substr(0, identity.find(' ', identity.find(' ') + 1))},
            {"cpu", fmt::format("{}, {}-bit vectors; caches of {} KiB, {} KiB and {} KiB",
                                target.name, 8 * target.vector_bytes, target.l1_bytes >> 10,
                                target.l2_bytes >> 10, target.last_cache_bytes >> 10)}};
  } catch (const Error& error) {
    return {{"cpu", error.what()}};
  }
}

}  // namespace ixjit
