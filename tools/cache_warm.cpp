#include <cstdio>
#include <fmt/core.h>
#include <ixjit/internal/cache.hpp>

#include "tools/cache_output.hpp"
#include "tools/commands.hpp"
#include "tools/progress.hpp"
#include "tools/workload/operands.hpp"
#include "tools/workload/refuse.hpp"
#include "tools/workload/workload.hpp"

namespace ixjit::tools {
namespace {

/// To a Runtime, a fault of the disk is only a miss. Here it must not pass for success.
void confirm_stored(RuntimeOptions options, const std::vector<const Workload*>& workloads) {
  options.log = false;
  const Runtime next_process(options);
  for (const Workload* workload : workloads) {
    precompile_workload(next_process, *workload);
    if (next_process.stats().compiles == 0) continue;
    refuse(
        "the kernels of {} did not stay in {}: it is full, read-only or bounded too tightly; "
        "IXJIT_LOG=1 tells which",
        workload->name, Cache(options).folder());
  }
}

}  // namespace

void cache_warm_command(const CacheRequest& request) {
  const std::vector<Workload> workloads = read_workloads(request.file);
  if (workloads.empty()) refuse("{}: it holds no workload", request.file);
  const Cache cache(request.runtime);
  if (const std::string why = cache.why_unused(); !why.empty()) {
    refuse("cannot warm the cache: {}", why);
  }

  RuntimeOptions options = request.runtime;
  options.compile = "wait";
  options.record = options.bundle = "";
  const Runtime runtime(options);
  std::vector<const Workload*> warmed;
  Progress progress(workloads.size());
  for (const Workload& workload : workloads) {
    progress.next(workload.name);
    try {
      precompile_workload(runtime, workload);
      warmed.push_back(&workload);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::runtime && warmed.empty()) throw;  // no compiler or device
      progress.clear();
      fmt::print(stderr, "ixjit: {}, line {}: {}\n", request.file, workload.line, error.what());
    }
  }
  progress.clear();
  const Stats stats = runtime.stats();
  if (stats.compiles != 0) confirm_stored(options, warmed);

  if (request.json) {
    print_json({{"workloads", warmed.size()},
                {"failed", workloads.size() - warmed.size()},
                {"compiled", stats.compiles},
                {"cached", stats.disk_hits}});
  } else {
    fmt::print("{}: compiled {}, and {} already in {}\n",
               spell_count(warmed.size(), "workload", "workloads"),
               spell_count(stats.compiles, "kernel", "kernels"),
               spell_count(stats.disk_hits, "was", "were"), cache.folder());
  }
  if (warmed.size() == workloads.size()) return;
  std::fflush(stdout);
  refuse("{} of {} failed", workloads.size() - warmed.size(),
         spell_count(workloads.size(), "workload", "workloads"));
}

}  // namespace ixjit::tools
