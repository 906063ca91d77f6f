#include "variant.hpp"

#include <algorithm>

#include "runtimes.hpp"
#include "trace.hpp"

namespace ixjit::python {
namespace {

/// A program that goes back and forth, as between training and evaluation, keeps its plans.
constexpr std::size_t most_versions = 4;

}  // namespace

const Function* Version::function_on(Device device) const {
  for (const auto& [known, function] : functions) {
    if (known == device) return &function;
  }
  return nullptr;
}

std::shared_ptr<Version> Variant::current() {
  // Comparing may run any code, and so may dropping a version.
  for (std::size_t at = 0; at < versions_.size(); ++at) {
    std::shared_ptr<Version> version = versions_[at];
    if (!version->watch->holds()) continue;
    if (at < versions_.size()) std::swap(versions_[0], versions_[at]);
    return version;
  }
  std::vector<std::shared_ptr<Version>> kept{std::make_shared<Version>()};
  for (const std::shared_ptr<Version>& version : versions_) {
    if (kept.size() < most_versions && !version->watch->has_ended()) kept.push_back(version);
  }
  std::shared_ptr<Version> made = kept.front();
  versions_.swap(kept);
  return made;
}

const Function& Variant::function_of(Version& version, Device device) const {
  if (const Function* known = version.function_on(device)) return *known;
  const JitOptions options{.deterministic = deterministic, .name = name, .operands = operands};
  const Function function = runtime_on(device).jit(trace_active_call, options);
  identify(function, identity);
  return version.functions.emplace_front(device, function).second;
}

std::size_t Variant::bytes() const {
  std::size_t total = 0;
  for (const std::shared_ptr<Version>& version : versions_) {
    total += version->watch->bytes();
    for (const auto& [device, function] : version->functions) total += held_bytes(function);
  }
  return total;
}

int Variant::traverse(visitproc visit, void* arg) const {
  for (const nb::object& type : classes) Py_VISIT(type.ptr());
  for (const std::shared_ptr<Version>& version : versions_) {
    if (const int stop = version->watch->traverse(visit, arg)) return stop;
  }
  return containers.traverse(visit, arg);
}

}  // namespace ixjit::python
