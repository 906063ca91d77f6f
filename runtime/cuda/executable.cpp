#include "runtime/cuda/executable.hpp"

#include <algorithm>
#include <array>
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
      fmt::format("{}: {} block{}", launch.schedule, launch.blocks, launch.blocks == 1 ? "" : "s");
  if (launch.rounds > 1) text += fmt::format(" in each of {} rounds", launch.rounds);
  text += '\n';
  for (std::string_view rest = launch.details; !rest.empty();) {
    const std::size_t length = rest.find('\n') + 1;
    text.append("  ").append(rest.substr(0, length));
    rest.remove_prefix(length);
  }
  return text;
}

std::shared_ptr<const Kernel> kernel_for(const Launch& launch, const Request& request,
                                         const Target& target, KernelCache& cache) {
  const auto compile = [&] {
    std::string source = launch.source();
    Nvrtc::Output output = target.nvrtc.compile(source, target.arch);
    return CompiledKernel{std::move(output.cubin),
                          {request.origin, launch.schedule, summary_of(launch), std::move(source),
                           std::move(output.ptx)}};
  };
  const auto load = [&](const std::string& cubin) {
    return std::make_shared<const Kernel>(cubin, launch.kernel_name());
  };
  return std::static_pointer_cast<const Kernel>(cache.get(
      {launch.key, target.arch, target.nvrtc.identity(), compile, load, request.cached_only}));
}

void clear(const Driver& driver, DeviceAddress address, std::size_t bytes, StreamHandle stream) {
  driver.check(driver.memset_d32_async(address, 0, bytes / 4, stream), "clear memory");
}

}  // namespace

std::shared_ptr<const LaunchList> LaunchList::make(const Request& request,
                                                   std::shared_ptr<const Target> target,
                                                   KernelCache& cache) {
  const std::shared_ptr<LaunchList> list(new LaunchList(request, std::move(target)));
  for (Launch& launch : list->launches_) {
    if (!list->kernels_.emplace_back(kernel_for(launch, request, *list->target_, cache))) return {};
    if (!request.is_explained) launch.emit = nullptr;
  }
  return list;
}

LaunchList::LaunchList(const Request& request, std::shared_ptr<const Target> target)
    : target_(std::move(target)), constants_(request.constants.begin(), request.constants.end()) {
  Launches launches(*request.baking, request.alignments, request.workspace_bytes);
  for (const Transfer* transfer : request.transfers) schedule(*transfer, launches);
  workspace_bytes_ = launches.workspace_bytes();
  launches_ = std::move(launches).take();

  const auto first_check = std::ranges::find_if(launches_, &Launch::checks);
  checks_ = first_check != launches_.end();
  halts_ = checks_ && first_check + 1 != launches_.end();
  // The error comes after the call has returned, so it must say which call that was.
  describer_ = [describe = request.describe_bad_index, origin = request.origin](
                   std::int64_t position, std::uint64_t value) {
    return fmt::format("{} (found on the GPU, in {})", describe(position, value), origin);
  };
}

void LaunchList::load() const {
  const std::scoped_lock lock(loading_);
  if (resident_) return;
  Gpu& gpu = Gpu::get(target_->device);
  const Gpu::Scope scope(gpu);
  Resident resident{&gpu, kernels_};
  for (const auto& kernel : kernels_) resident.functions.push_back(kernel->function_on(gpu));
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

  Run run = {};
  if (checks_) {
    run.fault = graph ? gpu.faults().of_graphs() : gpu.faults().of_stream(context.stream);
    run.plan = *resident_->plan_number;
  }
  if (halts_) gpu.faults().give_halt(run, graph.has_value());
  if (halts_ && graph) {
    clear(gpu.driver(), device_address(run.halt), sizeof *run.halt, context.stream);
  }
  for (std::size_t index = 0; index < launches_.size(); ++index) {
    launch(index, run, frame, context.stream);
    if (launches_[index].checks) ++run.checks_before;
  }
}

void LaunchList::launch(std::size_t index, Run run, const Frame& frame, StreamHandle stream) const {
  const Launch& launch = launches_[index];
  const Driver& driver = resident_->gpu->driver();
  if (launch.cleared_bytes > 0) {
    clear(driver, resolve(launch.cleared, frame), launch.cleared_bytes, stream);
  }

  std::array<std::uint64_t, most_table_words> table;
  std::fill_n(table.begin(), launch.table_words(), 0);
  std::uint64_t* row = table.data();
  for (const Arguments& arguments : launch.rows) {
    std::ranges::transform(arguments.pointers, row,
                           [&](const Pointer& each) { return resolve(each, frame); });
    std::ranges::copy(arguments.numbers, row + launch.row_pointers);
    row += launch.row_pointers + launch.row_numbers;
  }
  std::array<void*, 2> parameters = {&run, table.data()};
  driver.check(
      driver.launch_kernel(resident_->functions[index], static_cast<unsigned>(launch.blocks),
                           static_cast<unsigned>(launch.rounds), 1, block_threads, 1, 1, 0, stream,
                           parameters.data(), nullptr),
      "launch a kernel");
}

std::uintptr_t LaunchList::resolve(const Pointer& pointer, const Frame& frame) const {
  const void* base = nullptr;
  switch (pointer.space) {
    case Space::input:
      base = frame.inputs[pointer.index];
      break;
    case Space::result:
      base = frame.results[pointer.index];
      break;
    case Space::workspace:
      base = frame.workspace;
      break;
    case Space::constant:
      base = resident_->constants.get();
      break;
  }
  return reinterpret_cast<std::uintptr_t>(base) + static_cast<std::uintptr_t>(pointer.offset);
}

std::size_t LaunchList::held_bytes() const {
  std::size_t bytes = sizeof *this + 2 * constants_.size();  // the device has them too
  for (const Launch& launch : launches_) {
    bytes += sizeof launch + launch.details.size();
    for (const Arguments& row : launch.rows) {
      bytes +=
          sizeof row + std::span(row.pointers).size_bytes() + std::span(row.numbers).size_bytes();
    }
  }
  return bytes;
}

std::string LaunchList::explain(std::string_view stage) const {
  if (stage != "schedule" && stage != "cuda" && stage != "ptx") {
    fail(ErrorKind::value,
         "explain: a GPU has no stage '{}'; its stages are transfer, schedule, cuda and ptx",
         stage);
  }
  std::string text;
  std::set<Digest> shown;
  for (const Launch& launch : launches_) {
    if (stage == "schedule") {
      text += summary_of(launch);
    } else if (shown.insert(launch.key).second) {
      text += stage == "cuda" ? launch.source()
                              : target_->nvrtc.compile(launch.source(), target_->arch).ptx;
    }
  }
  return text;
}

}  // namespace ixjit::cuda
