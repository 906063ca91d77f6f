#include "variant.hpp"

#include "runtimes.hpp"
#include "trace.hpp"

namespace ixjit::python {

const Function& Variant::on(Device device) {
  for (const auto& [known, function] : functions_) {
    if (known == device) return function;
  }
  const JitOptions options{.deterministic = deterministic, .name = name, .operands = operands};
  return functions_.emplace_front(device, runtime_on(device).jit(trace_active_call, options))
      .second;
}

int Variant::traverse(visitproc visit, void* arg) const { return containers.traverse(visit, arg); }

}  // namespace ixjit::python
