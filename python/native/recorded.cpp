#include "recorded.hpp"

#include <algorithm>
#include <bit>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <tuple>
#include <utility>

#include "classes.hpp"
#include "trace.hpp"

namespace ixjit::python {
namespace {

/// A program may use any subset of many results, but few use more than a few.
constexpr std::size_t most_passes = 64;

/// The size of `places` if it is not there.
std::size_t position_of(std::size_t place, const Places& places) {
  return static_cast<std::size_t>(std::ranges::find(places, place) - places.begin());
}

/// For each source its gradient, or None. It is derived here, so that this plan has its guards.
nb::object trace_backward(const Backward& backward, const nb::list& tensors) {
  const ActiveCall& call = ActiveCall::tracing();
  const auto tensor = [&](std::size_t at) { return call.to_argument(tensors[at]).tensor(); };
  adopt_tape(backward.forward->tape);
  const BackwardPass pass = backward.forward->recording.backward(backward.sources, backward.seeded);

  std::vector<Expr> given;
  for (std::size_t seed = 0; seed < backward.seeded.size(); ++seed) given.push_back(tensor(seed));
  for (const std::size_t operand : pass.reads) {
    // The forward plan's guards showed that the gradient ignores what was not saved. This tape may
    // not see that, and any values will do.
    const std::size_t place = position_of(operand, backward.saved);
    given.push_back(place < backward.saved.size() ? tensor(backward.seeded.size() + place)
                                                  : pass.recording.zeros_for(given.size()));
  }
  std::vector<Argument> gradients(backward.sources.size(), none);
  for (std::size_t at = 0; const Expr& gradient : pass.recording.replay(given)) {
    gradients.at(position_of(pass.reaches[at++], backward.sources)) = gradient;
  }
  return from_argument(gradients, call.trace_number());
}

}  // namespace

Group::Group(std::shared_ptr<const Forward> forward, Places results, Places sources, Places feeders)
    : whole_{std::move(forward), std::move(sources), std::move(results), {}},
      feeders_(std::move(feeders)) {
  whole_.saved = whole_.forward->recording.backward(whole_.sources, whole_.seeded).reads;
}

std::shared_ptr<const Backward> Group::backward(const std::vector<bool>& is_seeded) {
  if (const auto found = passes_.find(is_seeded); found != passes_.end()) return found->second;
  if (passes_.size() >= most_passes) passes_.erase(passes_.begin());
  Backward pass{whole_.forward, whole_.sources, {}, whole_.saved};
  for (std::size_t at = 0; at < is_seeded.size(); ++at) {
    if (is_seeded[at]) pass.seeded.push_back(whole_.seeded.at(at));
  }
  return passes_[is_seeded] = std::make_shared<const Backward>(std::move(pass));
}

void Recorded::add_groups(const std::shared_ptr<const Forward>& forward, const Places& wanted,
                          bool apart) {
  const Recording& whole = forward->recording;
  const Places differentiable = whole.differentiable(wanted);
  // A result has more feeders than any of those has.
  std::map<std::tuple<std::size_t, Places, Places>, Places> in_order;
  for (const std::size_t result : differentiable) {
    const Places feeders = whole.feeders(result, differentiable);
    const Places sources = apart ? whole.sources(result, wanted) : wanted;
    in_order[{feeders.size(), feeders, sources}].push_back(result);
  }
  for (const auto& [key, results] : in_order) {
    auto [count, feeders, sources] = key;
    if (count == 0) {
      groups.push_back(std::make_shared<Group>(forward, results, sources, feeders));
      continue;
    }
    auto rest = std::make_shared<Forward>(*forward);
    rest->recording = whole.starting_from(feeders);
    for (std::size_t at = 0; at < count; ++at) sources.push_back(whole.input_count() + at);
    sources = rest->recording.backward(sources, results).reaches;
    groups.push_back(std::make_shared<Group>(rest, results, sources, feeders));
  }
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
      .def_ro("groups", &Recorded::groups);

  nb::class_<Group>(module, "Group")
      .def_prop_ro("results", &Group::results)
      .def_prop_ro("sources", &Group::sources)
      .def_prop_ro("feeders", &Group::feeders)
      .def_prop_ro("saved", &Group::saved)
      .def("backward", [](Group& group, nb::handle gradients) {
        std::vector<bool> is_seeded;
        for (const nb::handle gradient : gradients) is_seeded.push_back(!gradient.is_none());
        return group.backward(is_seeded);
      });

  // As a constant of a call it counts by what it wraps, which outlives any one Python object.
  nb::class_<Backward>(module, "Backward")
      .def_prop_ro("name",
                   [](const Backward& self) { return "the gradient of " + self.forward->name; })
      .def_prop_ro("deterministic",
                   [](const Backward& self) { return self.forward->deterministic; })
      .def_prop_ro(
          "code",
          [](const Backward& self) { return "the gradient of " + self.forward->identity.code; })
      .def_prop_ro("constants",
                   [](const Backward& self) {
                     return nb::str("{} {} {}")
                         .format(self.forward->identity.constants, self.sources, self.seeded);
                   })
      .def("trace", trace_backward)
      .def("__hash__", [](const Backward& self) { return std::bit_cast<std::intptr_t>(&self); })
      .def("__eq__", [](const Backward& a, const Backward& b) { return &a == &b; });
}

}  // namespace ixjit::python
