#include "variant.hpp"

#include <ixjit/internal/calls.hpp>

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

std::size_t Variant::plan_bytes() const {
  std::size_t total = 0;
  for (const auto& [device, function] : functions_) total += held_bytes(function);
  return total;
}

int Variant::traverse(visitproc visit, void* arg) const { return containers.traverse(visit, arg); }

}  // namespace ixjit::python
