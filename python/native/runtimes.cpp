#include "runtimes.hpp"

#include <bit>
#include <ixjit/internal/calls.hpp>
#include <ixjit/internal/settings.hpp>
#include <map>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <set>
#include <utility>
#include <vector>

#include "gil.hpp"
#include "variants.hpp"

namespace ixjit::python {
namespace {

struct Defaults {
  RuntimeOptions options;
  std::vector<Runtime> runtimes;
  std::set<std::pair<int, const Library*>> gpu_users;
  std::map<void*, int> gpu_of_stream;
};

// Never destroyed: daemon threads and results may outlive the interpreter.
Defaults& defaults() {
  static auto& state = *new Defaults;
  return state;
}

Runtime make_runtime(const RuntimeOptions& options) {
  Runtime runtime(options);
  set_interrupt_check(runtime, check_signals);
  return runtime;
}

void configure(const std::optional<std::string>& cache_dir, std::optional<std::uint64_t> cache_size,
               std::optional<int> threads, const std::optional<std::string>& cpu,
               std::optional<bool> log, const std::optional<std::string>& compile,
               const std::optional<std::string>& record, const std::optional<std::string>& bundle) {
  RuntimeOptions options = defaults().options;
  if (cache_dir) options.cache_dir = cache_dir;
  if (cache_size) options.cache_size = cache_size;
  if (threads) options.threads = threads;
  if (cpu) options.cpu = cpu;
  if (log) options.log = log;
  if (compile) options.compile = compile;
  if (record) options.record = record;
  if (bundle) options.bundle = bundle;
  // Made now, so that a bad setting is refused here and changes nothing.
  std::vector<Runtime> fresh;
  if (IXJIT_WITH_CPU) fresh.push_back(make_runtime(options));
  defaults().options = options;
  defaults().runtimes.swap(fresh);
  Variants::clear_all();
}

nb::dict stats() {
  Stats total;
  for (const Runtime& runtime : defaults().runtimes) {
    const Stats each = runtime.stats();
    total.compiles += each.compiles;
    total.plans += each.plans;
    total.memory_hits += each.memory_hits;
    total.disk_hits += each.disk_hits;
    total.fallbacks += each.fallbacks;
  }
  nb::dict counts;
  counts["compiles"] = total.compiles;
  counts["plans"] = total.plans;
  counts["memory_hits"] = total.memory_hits;
  counts["disk_hits"] = total.disk_hits;
  counts["fallbacks"] = total.fallbacks;
  return counts;
}

void empty_pool() {
  for (const Runtime& runtime : defaults().runtimes) runtime.empty_pool();
}

// The handles 0 to 2 name a default stream of every GPU. Any other belongs to one.
bool is_stream_of(void* stream, int gpu) {
  if (std::bit_cast<std::uintptr_t>(stream) <= 2) return true;
  const auto found = defaults().gpu_of_stream.find(stream);
  return found != defaults().gpu_of_stream.end() && found->second == gpu;
}

void synchronize(std::optional<std::uintptr_t> stream) {
  for (const auto& [index, library] : decltype(Defaults::gpu_users)(defaults().gpu_users)) {
    const Device device = Device::cuda(index);
    const Runtime runtime = runtime_on(device);
    void* handle = stream ? std::bit_cast<void*>(*stream) : current_stream(*library, device);
    if (!is_stream_of(handle, index)) continue;
    Gil gil;
    gil.drop();
    runtime.synchronize(handle);
  }
}

}  // namespace

Runtime runtime_on(Device device) {
  for (const Runtime& runtime : defaults().runtimes) {
    if (runtime.device() == device) return runtime;
  }
  RuntimeOptions options = defaults().options;
  options.device = device;
  return defaults().runtimes.emplace_back(make_runtime(options));
}

int cpu_threads() { return runtime_on(Device::cpu()).options().threads.value_or(1); }

void* current_stream(const Library& library, Device device) {
  runtime_on(device);
  defaults().gpu_users.emplace(device.index, &library);
  if (!library.adapter.is_valid()) return nullptr;
  void* stream = nullptr;
  if (library.exchange == nullptr) {
    stream =
        std::bit_cast<void*>(nb::cast<std::uintptr_t>(library.ask("current_stream", device.index)));
  } else if (library.exchange->current_stream(kDLCUDA, device.index, &stream) != 0) {
    throw nb::python_error();
  }
  defaults().gpu_of_stream[stream] = device.index;
  return stream;
}

void bind_runtimes(nb::module_& module) {
  const auto optional = [](const char* name) { return nb::arg(name).none(); };
  module.def("configure", configure, optional("cache_dir"), optional("cache_size"),
             optional("threads"), optional("cpu"), optional("log"), optional("compile"),
             optional("record"), optional("bundle"));
  module.def("parse_size", parse_size);
  module.def("stats", stats);
  module.def("is_logging", [] {
    return runtime_on(IXJIT_WITH_CPU ? Device::cpu() : Device::cuda(0)).options().log == true;
  });
  module.def("empty_pool", empty_pool);
  module.def("synchronize", synchronize, optional("stream"));
  module.def("version", version);
}

}  // namespace ixjit::python
