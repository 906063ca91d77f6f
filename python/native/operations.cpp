// The table of operations, the text form and the traced value, as Python sees them.

#include <algorithm>
#include <array>
#include <functional>
#include <ixjit/internal/calls.hpp>
#include <ixjit/internal/expressions.hpp>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "classes.hpp"
#include "trace.hpp"

namespace ixjit::python {
namespace {

// In the order of Parameter::Role.
constexpr std::array role_names{"tensor", "tensors", "operand", "index", "setting",
                                "key",    "dtype",   "choice",  "flag",  "flags"};

nb::list describe_operations() {
  nb::list described;
  for (const Operation& operation : operations()) {
    nb::list parameters;
    for (const Parameter& parameter : operation.parameters) {
      nb::list defaults;
      if (parameter.default_value) defaults.append(from_argument(*parameter.default_value));
      parameters.append(nb::make_tuple(parameter.name,
                                       role_names.at(static_cast<std::size_t>(parameter.role)),
                                       defaults, parameter.keyword_only));
    }
    described.append(
        nb::make_tuple(operation.name, parameters, operation.summary, operation.example));
  }
  return described;
}

/// `make(given)`, by way of the transcript.
nb::object take_step(std::string name, nb::handle given,
                     const std::function<Argument(const std::vector<Argument>&)>& make) {
  const ActiveCall& call = ActiveCall::tracing();
  const Argument result =
      call.transcript().step(std::move(name), call.to_argument(given),
                             [&](const Argument& converted) { return make(converted.items()); });
  return from_argument(result, call.trace_number());
}

nb::object apply_operation(const std::string& name, const nb::tuple& args, const nb::dict& kwargs) {
  const Operation* operation = find_operation(name);
  if (operation == nullptr) throw Error(ErrorKind::value, "no operation is named " + name);
  const nb::tuple all = nb::make_tuple(args, kwargs.keys(), kwargs.values());
  return take_step(name, all, [&](const std::vector<Argument>& given) {
    std::vector<Keyword> keywords;
    for (const Argument& keyword : given[1].items()) {
      keywords.emplace_back(keyword.string(), given[2].items()[keywords.size()]);
    }
    return ActiveCall::tracing().apply(*operation, given[0].items(), keywords);
  });
}

nb::object apply_operator(const std::string& symbol, const nb::tuple& operands) {
  return take_step(symbol, operands, [&](const std::vector<Argument>& given) {
    return call_operator(symbol, given);
  });
}

/// `_native.Formula`.
struct Text {
  explicit Text(std::string spelling) : text(std::move(spelling)), formula(text) {}

  std::string text;
  Formula formula;
};

nb::object evaluate_text(const Text& text, const nb::tuple& operands) {
  return take_step(text.text, operands, [&](const std::vector<Argument>& given) {
    return text.formula.evaluate(given,
                                 std::bind_front(&ActiveCall::apply, &ActiveCall::tracing()));
  });
}

nb::tuple show_all(std::span<const Size> sizes) {
  Transcript& transcript = ActiveCall::tracing().transcript();
  nb::list shown;
  for (const Size size : sizes) shown.append(transcript.show(size, nb::int_(size.hint())));
  return nb::tuple(shown);
}

/// With None for an unknown extent.
nb::object shape_of(const Traced& value) {
  const std::span<const Size> extents = extents_of(value.expr);
  const auto is_fixed = [](Size extent) { return !extent.place(); };
  if (std::ranges::all_of(extents, is_fixed)) return shape_to_python(value.expr.shape());
  if (value.trace != ActiveCall::tracing().trace_number()) refuse_stray_value();
  return show_all(extents);
}

}  // namespace

void bind_operations(nb::module_& module) {
  module.def("operations", describe_operations);
  module.def("apply", apply_operation);
  module.def("apply_operator", apply_operator);
  module.def("expect_writes", expect_writes);

  module.def("operand_strides", [](std::size_t at) { return show_all(operand_strides(at)); });

  module.def("rewind", [] { ActiveCall::tracing().transcript().rewind(); });
  module.def("pin_shown", [] { ActiveCall::tracing().transcript().pin_shown(); });
  module.def("conclude", [](nb::handle outcome) {
    const ActiveCall& call = ActiveCall::tracing();
    return call.transcript().conclude(call.to_argument(outcome));
  });

  nb::class_<Text>(module, "Formula")
      .def(nb::init<std::string>())
      .def_prop_ro("operands", [](const Text& text) { return text.formula.operands(); })
      .def("evaluate", evaluate_text);

  nb::class_<Traced>(module, "Expr")
      .def_prop_ro("shape", shape_of)
      .def_prop_ro("ndim", [](const Traced& value) { return value.expr.ndim(); })
      .def_prop_ro("dtype", [](const Traced& value) { return name_of(value.expr.dtype()); });
}

}  // namespace ixjit::python
