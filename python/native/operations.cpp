// The table of operations, the text form and the traced value, as Python sees them.

#include <array>
#include <functional>
#include <ixjit/internal/calls.hpp>
#include <ixjit/internal/recording.hpp>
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

nb::object apply_operation(std::string_view name, const nb::tuple& args, const nb::dict& kwargs) {
  ActiveCall& call = ActiveCall::tracing();
  const Operation* operation = find_operation(name);
  if (operation == nullptr) {
    throw Error(ErrorKind::value, "no operation is named " + std::string(name));
  }
  std::vector<Keyword> keywords;
  for (const auto& [keyword, value] : kwargs) {
    keywords.emplace_back(nb::cast<std::string>(keyword), call.to_argument(value));
  }
  const Argument positional = call.to_argument(args);
  return from_argument(call.apply(*operation, positional.items(), keywords), call.trace_number());
}

nb::object apply_operator(std::string_view symbol, const nb::tuple& operands) {
  const ActiveCall& call = ActiveCall::tracing();
  return from_argument(call_operator(symbol, call.to_argument(operands).items()),
                       call.trace_number());
}

nb::object evaluate_formula(const Formula& formula, const nb::tuple& operands) {
  ActiveCall& call = ActiveCall::tracing();
  const Argument result = formula.evaluate(call.to_argument(operands).items(),
                                           std::bind_front(&ActiveCall::apply, &call));
  return from_argument(result, call.trace_number());
}

nb::object make_constant(std::string_view dtype, const std::vector<std::int64_t>& shape,
                         const nb::bytes& bytes) {
  const std::uint64_t trace = ActiveCall::tracing().trace_number();
  const std::span data(static_cast<const std::byte*>(bytes.data()), bytes.size());
  return from_argument(constant_of(parse_dtype(dtype), std::span(shape), data), trace);
}

nb::object with_gradient_of(nb::handle value, nb::handle original) {
  const ActiveCall& call = ActiveCall::tracing();
  return from_argument(
      differentiated_as(call.to_argument(value).tensor(), call.to_argument(original).tensor()),
      call.trace_number());
}

}  // namespace

void bind_operations(nb::module_& module) {
  module.def("operations", describe_operations);
  module.def("apply", apply_operation);
  module.def("apply_operator", apply_operator);
  module.def("constant", make_constant);
  module.def("differentiated_as", with_gradient_of);
  module.def("expect_writes", expect_writes);

  nb::class_<Formula>(module, "Formula")
      .def(nb::init<std::string_view>())
      .def_prop_ro("operands", [](const Formula& formula) { return formula.operands(); })
      .def("evaluate", evaluate_formula);

  nb::class_<Traced>(module, "Expr")
      .def_prop_ro("shape", [](const Traced& value) { return shape_to_python(value.expr.shape()); })
      .def_prop_ro("dtype", [](const Traced& value) { return name_of(value.expr.dtype()); });
}

}  // namespace ixjit::python
