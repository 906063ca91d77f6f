#include "recorded.hpp"

#include <bit>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "classes.hpp"
#include "trace.hpp"

namespace ixjit::python {
namespace {

/// A program may use any subset of many results, but few use more than a few.
constexpr std::size_t most_other_passes = 64;

nb::object replay(const Backward& backward, const nb::tuple& inputs) {
  const ActiveCall& call = ActiveCall::tracing();
  std::vector<Expr> given;
  for (const nb::handle input : inputs) given.push_back(call.to_argument(input).tensor());
  return from_argument(backward.recording.replay(given), call.trace_number());
}

}  // namespace

const std::vector<Recorded::Group>& Recorded::groups(const Places& wanted, bool apart) {
  if (wanted == wanted_) return groups_;
  std::map<Places, Places> by_sources;
  for (const std::size_t result : recording->differentiable(wanted)) {
    by_sources[apart ? recording->sources(result, wanted) : wanted].push_back(result);
  }
  groups_.clear();
  for (const auto& [sources, results] : by_sources) groups_.emplace_back(results, sources);
  wanted_ = wanted;
  return groups_;
}

std::shared_ptr<const Backward> Recorded::backward(const Places& wanted, const Places& seeded) {
  Group key{seeded, wanted};
  if (const auto found = passes_.find(key); found != passes_.end()) return found->second;
  if (passes_.size() >= groups_.size() + most_other_passes) passes_.erase(passes_.begin());
  return passes_[std::move(key)] = std::make_shared<const Backward>(Backward{
             recording->backward(wanted, seeded), "the gradient of " + name, deterministic});
}

void bind_recorded(nb::module_& module) {
  nb::class_<Recorded>(module, "Recorded")
      .def_prop_ro("writes",
                   [](const Recorded& recorded) {
                     nb::list pairs;
                     for (const auto [operand, is_recorded] : recorded.writes) {
                       pairs.append(nb::make_tuple(operand, is_recorded));
                     }
                     return pairs;
                   })
      .def("groups", &Recorded::groups)
      .def("backward", &Recorded::backward);

  // As a constant of a call it counts by what it wraps, which outlives any one Python object.
  nb::class_<Backward>(module, "Backward")
      .def_ro("reads", &Backward::reads)
      .def_ro("reaches", &Backward::reaches)
      .def_ro("name", &Backward::name)
      .def_ro("deterministic", &Backward::deterministic)
      .def("replay", replay)
      .def("__hash__", [](const Backward& self) { return std::bit_cast<std::intptr_t>(&self); })
      .def("__eq__", [](const Backward& a, const Backward& b) { return &a == &b; });
}

}  // namespace ixjit::python
