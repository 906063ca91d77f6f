#include "codegen/cuda/emit/module.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "codegen/cuda/emit/launch.hpp"
#include "codegen/cuda/emit/prelude.hpp"

namespace ixjit::cuda {

void Module::add(const Launch& launch) {
  const auto known = std::ranges::find(kernels_, launch.schedule, &Kernel::schedule);
  if (known != kernels_.end()) {
    ensure(known->key == launch.key, "two kernels of one name in a module");
    return;
  }
  kernels_.push_back({launch.schedule, launch.kernel_name(), launch.key, launch.emit, launch.checks,
                      launch.loads_in_a_loop, launch.capacity, launch.row_pointers,
                      launch.row_numbers});
}

Digest Module::key() const {
  if (kernels_.size() == 1) return kernels_.front().key;
  std::string keys;
  for (const Kernel& kernel : kernels_) keys += to_string(kernel.key);
  return digest_of(keys);
}

std::string Module::schedules() const {
  std::string names;
  for (const Kernel& kernel : kernels_) {
    names.append(names.empty() ? "" : ", ").append(kernel.schedule);
  }
  return names;
}

std::string Module::source() const {
  std::string kernels;
  for (const Kernel& kernel : kernels_) kernels += kernel.source();
  return prelude_for(kernels) + kernels;
}

std::string Module::Kernel::source() const {
  Source body;
  body.lines("if (run.checks_before && *run.halt - run.first_mark < run.checks_before) return;");
  if (capacity == 1) body.lines("const auto& a = table.rows[0];");
  if (checks) body.lines("Checker checker{run};");
  emit(body);
  return fmt::format(R"(
struct {0}_table {{ struct {{ char* p[{1}]; i64 n[{2}]; }} rows[{3}]; }};

extern "C" __global__ void __launch_bounds__({4}{6})
{0}(const Run run, const __grid_constant__ {0}_table table) {{
{5}}}
)",
                     name, row_pointers, row_numbers, capacity, block_threads, body.text(),
                     loads_in_a_loop ? ", 1" : "");
}

}  // namespace ixjit::cuda
