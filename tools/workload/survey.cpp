#include "tools/workload/survey.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <ixjit/internal/stages.hpp>

#include "tools/workload/function.hpp"

namespace ixjit::tools {

Runtime runtime_apart(RuntimeOptions options) {
  options.cache_size = 0;
  options.compile = "wait";
  options.record = options.bundle = "";
  return Runtime(options);
}

Survey survey(const Runtime& runtime, const Workload& workload, const Call& call) {
  const Runtime apart = runtime_apart(runtime.options());
  apart.jit("x ^ 85").plan({parse_type("i16[7]")});  // starts the compiler, which is not timed

  Survey found;
  std::vector<std::string> schedules;
  observe_stages(apart, [&](const CompiledStage& stage) {
    found.bytes += stage.bytes;
    found.compile_seconds += stage.compile_time.count();
    for (const std::string& name : stage.schedules) {
      if (std::ranges::count(schedules, name) == 0) schedules.push_back(name);
    }
  });
  function_of(apart, workload)(call.inputs, call.out);
  apart.synchronize();
  found.schedule = fmt::format("{}", fmt::join(schedules, "; "));
  return found;
}

}  // namespace ixjit::tools
