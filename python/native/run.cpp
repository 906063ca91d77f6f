// One call, from Python's arguments to Python's results.

#include <ixjit/internal/calls.hpp>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "callable.hpp"
#include "exchange.hpp"
#include "trace.hpp"

namespace ixjit::python {
namespace {

/// Making a shortcut costs a few calls, which those whose shapes keep changing should rarely pay.
constexpr std::uint32_t calls_per_shortcut = 16;

/// A jitted function that is called from another becomes part of it.
nb::object run_inside_trace(Callable& callable, std::span<PyObject* const> values,
                            PyObject* names) {
  const nb::object body = nb::getattr(&callable.head, "_inline");
  const std::size_t named = names != nullptr ? PyTuple_GET_SIZE(names) : 0;
  return checked(sleeping_if_python_ends([&] {
    return PyObject_Vectorcall(body.ptr(), values.data(), values.size() - named, names);
  }));
}

/// The library whose adapter must see this call first, if any, and with which method.
std::pair<const Library*, const char*> find_detour(const Arguments& arguments) {
  const Library* asked = nullptr;
  for (const std::span<const Leaf> leaves : {arguments.inputs(), arguments.outputs()}) {
    for (const auto& [tensor, library] : leaves) {
      if (!library->adapter.is_valid()) continue;
      if (library != asked && library->forward_level.is_valid()) {
        if (nb::cast<int>(library->forward_level()) < 0) {
          asked = library;
        } else {
          library->ask("refuse_tangent", tensor);
        }
      }
      if (const char* method = library->detour_for(tensor)) return {library, method};
    }
  }
  return {};
}

}  // namespace

std::shared_ptr<Variant> Callable::variant_for(const Arguments& arguments) {
  if (std::shared_ptr<Variant> known = variants->find(arguments.key())) return known;
  const auto [args, kwargs] = arguments.pack();
  const nb::object described =
      call_hook(nb::getattr(&head, "_describe"), nb::make_tuple(args, kwargs));
  Variant variant;
  variant.name = nb::cast<std::string>(described.attr("name"));
  variant.operands = nb::cast<std::vector<std::string>>(described.attr("operands"));
  variant.first = nb::cast<std::size_t>(described.attr("first"));
  variant.deterministic = nb::cast<bool>(described.attr("deterministic"));
  if (variant.operands.size() != arguments.inputs().size()) {
    throw Error(ErrorKind::runtime, variant.name + ": its arguments changed during the call");
  }
  return variants->insert(arguments.key(), std::move(variant));
}

nb::object run(Callable& callable, std::span<PyObject* const> values, PyObject* names) {
  if (ActiveCall::is_tracing()) return run_inside_trace(callable, values, names);

  Variants& variants = *callable.variants;
  const bool is_method = callable.instance != nullptr;
  if (const std::shared_ptr<const Shortcut> shortcut = variants.shortcut; shortcut && !is_method) {
    if (nb::object result = shortcut->run(values, names); result.is_valid()) return result;
  }

  Scratch scratch;
  const Arguments arguments(values, names, callable.takes_out, callable.instance, scratch);
  const std::shared_ptr<Variant> variant = callable.variant_for(arguments);
  if (const auto [library, method] = find_detour(arguments); library != nullptr) {
    const auto [args, kwargs] = arguments.pack();
    const nb::handle out = arguments.out().is_valid() ? arguments.out() : Py_None;
    return library->ask(method, nb::handle(&callable.head), args, kwargs, out, variant->first);
  }

  Exchange exchange(arguments, *variant, scratch);
  const Function& function = variant->on(exchange.device());
  exchange.note_writes();
  const Results results = [&] {
    ActiveCall active(&callable.head, arguments, *variant);
    Context context{.before_long_work = [&active] { active.gil().drop(); }};
    exchange.lend(context, active.gil());
    return call_nested(function, exchange.inputs(), exchange.outputs(), context);
  }();
  nb::object answer = exchange.answer(results);
  if (++variants.calls_without_shortcut % calls_per_shortcut == 0 && !is_method &&
      !arguments.out().is_valid()) {
    variants.shortcut = Shortcut::make(function, values, names, exchange.inputs(), answer);
  }
  return answer;
}

}  // namespace ixjit::python
