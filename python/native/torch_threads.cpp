#include "torch_threads.hpp"

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <dlfcn.h>
#include <fstream>
#include <optional>
#include <pthread.h>
#include <sstream>
#include <string>

#include "runtimes.hpp"

namespace ixjit::python {
namespace {

using Task = std::function<void(std::int64_t)>;

/// From PyTorch's stable C interface, which has had them since 2.10.
struct TorchInterface {
  using Body = void (*)(std::int64_t begin, std::int64_t end, void* job);

  int (*parallel_for)(std::int64_t begin, std::int64_t end, std::int64_t grain, Body, void* job);
  int (*get_num_threads)(std::uint32_t* count);
};

/// PyTorch must be loaded by the first call. Its functions are null if it is too old.
const TorchInterface& torch_interface() {
  static const TorchInterface found = []() -> TorchInterface {
    void* library = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) return {};
    return {
        reinterpret_cast<decltype(found.parallel_for)>(dlsym(library, "torch_parallel_for")),
        reinterpret_cast<decltype(found.get_num_threads)>(dlsym(library, "torch_get_num_threads"))};
  }();
  return found;
}

std::int64_t torch_thread_count() {
  std::uint32_t count = 1;
  torch_interface().get_num_threads(&count);
  return count;
}

/// Only Linux can tell, as the fork may have come before this module did. If in doubt, yes.
bool was_forked_without_exec() {
  constexpr int fields_before_flags = 6;
  constexpr unsigned forked_flag = 0x40;  // PF_FORKNOEXEC
  std::string line;
  std::getline(std::ifstream("/proc/self/stat"), line);
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  for (int field = 0; field < fields_before_flags; ++field) fields >> line;
  unsigned flags = 0;
  return !(fields >> flags) || flags == 0 || (flags & forked_flag) != 0;
}

struct Process {
  bool is_forked;
  bool is_loader_worker;
};

/// Found out by its first call. The GIL guards it.
Process this_process() {
  static std::optional<Process> known;
  [[maybe_unused]] static const int hook = pthread_atfork(nullptr, nullptr, [] { known.reset(); });
  if (!known) {
    const nb::object answer =
        call_hook(package_attribute("_libraries", "in_loader_worker"), nb::tuple());
    known = {was_forked_without_exec(), answer.is(Py_True)};
  }
  return *known;
}

void run_in_turn(std::int64_t count, const Task& task) {
  for (std::int64_t index = 0; index < count; ++index) task(index);
}

void run_on_torch_threads(std::int64_t most_threads, std::int64_t count, const Task& task) {
  struct Job {
    std::int64_t count;
    const Task& task;
    std::atomic<std::int64_t> next = 0;
    std::fenv_t float_mode = {};  ///< the caller's, so that no bit depends on who runs a task
  } shared{count, task};
  std::fegetenv(&shared.float_mode);

  const auto work = [](std::int64_t /*begin*/, std::int64_t /*end*/, void* argument) {
    Job& job = *static_cast<Job*>(argument);
    std::fenv_t own;
    std::fegetenv(&own);
    std::fesetenv(&job.float_mode);
    for (std::int64_t index = job.next++; index < job.count; index = job.next++) job.task(index);
    std::fesetenv(&own);
  };
  if (torch_interface().parallel_for(0, std::min(most_threads, count), 1, work, &shared) != 0) {
    work(0, 1, &shared);
  }
}

}  // namespace

ParallelFor borrowed_threads(const Library& answering) {
  const auto [is_forked, is_loader_worker] = this_process();
  if (!answering.lends_threads && !is_loader_worker) return {};
  if (torch_interface().parallel_for == nullptr) {
    return is_loader_worker ? ParallelFor(run_in_turn) : ParallelFor();
  }
  // A child's OpenMP waits for ever on its parent's workers. Ours start anew.
  if (is_forked) return torch_thread_count() == 1 ? ParallelFor(run_in_turn) : ParallelFor();
  return [threads = cpu_threads()](std::int64_t count, const Task& task) {
    run_on_torch_threads(threads, count, task);
  };
}

}  // namespace ixjit::python
