#include "runtime/cuda/executable.hpp"

#include <algorithm>
#include <mutex>
#include <set>
#include <utility>

#include "base/fail.hpp"
#include "codegen/cuda/schedule.hpp"
#include "runtime/cuda/gpu.hpp"

namespace ixjit::cuda {
namespace {

std::string summary_of(const Launch& launch) {
  std::string text =
      fmt::format("{}: {} block{}", launch.schedule, launch.blocks, launch.blocks.is(1) ? "" : "s");
  if (launch.rounds.hint() > 1) text += fmt::format(" in each of {} rounds", launch.rounds);
  text += '\n';
  for (std::string_view rest = launch.details; !rest.empty();) {
    const std::size_t length = rest.find('\n') + 1;
    text.append("  ").append(rest.substr(0, length));
    rest.remove_prefix(length);
  }
  return text;
}

std::shared_ptr<const Cubin> cubin_for(const Launches& launches, std::size_t index,
                                       const Request& request, const Target& target,
                                       KernelCache& cache) {
  const Module& module = launches.modules()[index];
  const auto compile = [&] {
    std::string summary;
    for (const Launch& launch : launches.list()) {
      if (launch.module == index) summary += summary_of(launch);
    }
    std::string source = module.source();
    Nvrtc::Output output = target.nvrtc().compile(source, target.arch);
    return CompiledKernel{std::move(output.cubin),
                          {request.origin, module.schedules(), std::move(summary),
                           std::move(source), std::move(output.ptx)}};
  };
  const auto load = [](const std::string& image) { return std::make_shared<const Cubin>(image); };
  const Nvrtc* nvrtc = std::get_if<Nvrtc>(&target.compiler);
  const std::string_view compiler = nvrtc != nullptr ? nvrtc->identity() : std::string_view();
  return std::static_pointer_cast<const Cubin>(cache.obtain(
      {module.key(), target.arch, compiler, compile, load, request.origin, target.bundled}));
}

/// The error comes after the call has returned, so it must say which call that was.
BadIndexDescriber late_describer(const Request& request) {
  return
      [describe = request.describe_bad_index, origin = request.origin, name = request.name](
          std::span<const std::int64_t> tape_inputs, std::int64_t position, std::uint64_t value) {
        const Error error = describe(tape_inputs, position, value);
        return Error(error.kind(), fmt::format("{} (found on the GPU, in {})", error.what(),
                                               tape_inputs.empty() ? origin : name));
      };
}

}  // namespace

std::shared_ptr<const LaunchList> LaunchList::make(const Request& request,
                                                   std::shared_ptr<const Target> target,
                                                   KernelCache& cache) {
  const Launches launches =
      schedule(request.transfers, request.baking, request.alignments, request.workspace_bytes);
  const std::shared_ptr<LaunchList> list(new LaunchList(request, launches, std::move(target)));
  for (std::size_t module = 0; module < launches.modules().size(); ++module) {
    list->cubins_.push_back(cubin_for(launches, module, request, *list->target_, cache));
  }
  return list;
}

LaunchList::LaunchList(const Request& request, const Launches& launches,
                       std::shared_ptr<const Target> target)
    : target_(std::move(target)),
      constants_(request.constants.begin(), request.constants.end()),
      workspace_bytes_(launches.workspace_bytes()),
      describer_(late_describer(request)) {
  WantedNumbers wanted;
  for (const Launch& launch : launches.list()) {
    steps_.push_back({PreparedLaunch(launch, wanted), launch.module, launch.kernel_name()});
    schedule_ += summary_of(launch);
    if (request.is_explained) schedule_names_.emplace_back(launch.schedule);
    halts_ = checks_;
    checks_ = checks_ || launch.checks;
  }
  numbers_ = std::move(wanted).take();
  if (request.is_explained) modules_ = launches.modules();
}

void LaunchList::load() const {
  const std::scoped_lock lock(loading_);
  if (resident_) return;
  Gpu& gpu = Gpu::get(target_->device);
  const Gpu::Scope scope(gpu);
  Resident resident{&gpu, cubins_};
  for (const Step& step : steps_) {
    resident.functions.push_back(cubins_[step.module]->function_on(gpu, step.kernel_name));
  }
  if (!constants_.empty()) resident.constants = gpu.upload(constants_);
  if (checks_) resident.plan_number = gpu.faults().enroll(describer_);
  resident_ = std::make_shared<const Resident>(std::move(resident));
}

void LaunchList::run(const Frame& frame, const Context& context) const {
  const bool is_first = !has_run_.load(std::memory_order_acquire);
  if (is_first) {
    load();
    has_run_.store(true, std::memory_order_release);
  }
  Gpu& gpu = *resident_->gpu;
  const Gpu::Scope scope(gpu);
  const std::optional<GraphHandle> graph = gpu.capture_of(context.stream);
  if (graph) {
    gpu.tie_to_graph(*graph, resident_);
  } else {
    if (gpu.faults().pending(context.stream)) gpu.synchronize(context.stream);
    // New plans are what retires old ones, and this is the first that we know of no capture.
    if (is_first) gpu.reclaim_if_due();
  }

  Run run = checks_ ? begin_run(frame, context.stream, graph) : Run{};
  for (std::size_t index = 0; index < steps_.size(); ++index) {
    const PreparedLaunch& launch = steps_[index].launch;
    launch.enqueue(gpu.driver(), resident_->functions[index], run, frame,
                   resident_->constants.get(), context.stream);
    if (launch.checks()) ++run.checks_before;
  }
}

Run LaunchList::begin_run(const Frame& frame, StreamHandle stream,
                          std::optional<GraphHandle> graph) const {
  Gpu& gpu = *resident_->gpu;
  Faults& faults = gpu.faults();
  Run run{.fault = graph ? faults.of_graphs() : faults.of_stream(stream),
          .plan = *resident_->plan_number};
  if (!frame.tape_inputs.empty() && graph) {
    // A graph repeats this one call for as long as it lives, so it enrolls as a plan of its own.
    const std::shared_ptr<const std::uint64_t> number =
        faults.enroll(describer_, std::vector(frame.tape_inputs.begin(), frame.tape_inputs.end()));
    gpu.tie_to_graph(*graph, number);
    run.plan = *number;
  } else if (!frame.tape_inputs.empty()) {
    run.plan = faults.note_call(run.plan, frame.tape_inputs);
  }
  if (halts_) faults.give_halt(run, graph.has_value());
  if (halts_ && graph) clear(gpu.driver(), device_address(run.halt), sizeof *run.halt, stream);
  return run;
}

std::size_t LaunchList::held_bytes() const {
  std::size_t bytes = sizeof *this + schedule_.size() + std::span(numbers_).size_bytes() +
                      2 * constants_.size();  // the device has them too
  for (const Step& step : steps_) bytes += sizeof step + step.launch.held_bytes();
  return bytes;
}

std::string LaunchList::explain(std::string_view stage) const {
  if (stage != "schedule" && stage != "cuda" && stage != "ptx") {
    fail(ErrorKind::value,
         "explain: a GPU has no stage '{}'; its stages are transfer, schedule, cuda and ptx",
         stage);
  }
  if (stage == "schedule") return schedule_;
  std::string text;
  std::set<Digest> shown;
  for (const Module& module : modules_) {
    if (!shown.insert(module.key()).second) continue;
    text += stage == "cuda" ? module.source()
                            : target_->nvrtc().compile(module.source(), target_->arch).ptx;
  }
  return text;
}

}  // namespace ixjit::cuda
