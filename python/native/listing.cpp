// What a trace did, as Python data, from which `_transcription.py` writes it in the text form.

#include <bit>
#include <ixjit/internal/listing.hpp>
#include <ixjit/internal/recording.hpp>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "classes.hpp"
#include "sizes.hpp"
#include "trace.hpp"

namespace ixjit::python {
namespace {

nb::list list_steps() {
  const ActiveCall& call = ActiveCall::tracing();
  nb::list steps;
  for (const Transcript::Step& step : call.transcript().steps()) {
    if (step.failure) continue;
    steps.append(nb::make_tuple(step.name.c_str(), from_argument(step.given, call.trace_number()),
                                from_argument(step.result, call.trace_number())));
  }
  return steps;
}

nb::tuple list_atoms_and_guards() {
  const TapeListing listing = list_tape();
  nb::list atoms;
  for (const auto& [kind, input, a, b, value] : listing.atoms) {
    atoms.append(nb::make_tuple(kind, input, a, b, value));
  }
  nb::list guards;
  for (const auto& [formula, least, most] : listing.guards) {
    guards.append(nb::make_tuple(formula, least, most));
  }
  return nb::make_tuple(atoms, guards);
}

/// The results through which a gradient reaches one of the `wanted` operands.
Recording::Places differentiable(const std::vector<Traced>& operands,
                                 const std::vector<Traced>& results,
                                 const Recording::Places& wanted) {
  const auto exprs_of = [](const std::vector<Traced>& values) {
    std::vector<Expr> exprs;
    for (const Traced& value : values) exprs.push_back(value.expr);
    return exprs;
  };
  return Recording{exprs_of(operands), exprs_of(results)}.differentiable(wanted);
}

}  // namespace

void bind_listing(nb::module_& module) {
  module.def("differentiable", differentiable);
  module.def("list_steps", list_steps);
  module.def("list_tape", list_atoms_and_guards);
  module.def("list_formula", [](const TracedSize& traced) { return list_formula(traced.size); });
  module.def("identity_of", [](const Traced& traced) {
    return std::bit_cast<std::uintptr_t>(address_of(traced.expr));
  });

  nb::class_<Watch>(module, "Watch")
      .def("holds", &Watch::holds)
      .def("holders", &Watch::holders)
      .def("forget", &Watch::forget);
  module.def("current_watch", [] { return ActiveCall::tracing().watch().shared_from_this(); });
}

}  // namespace ixjit::python
