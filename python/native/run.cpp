// One call, from Python's arguments to Python's results.

#include <ixjit/internal/calls.hpp>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bare.hpp"
#include "callable.hpp"
#include "exchange.hpp"
#include "recorded.hpp"
#include "trace.hpp"

namespace ixjit::python {
namespace {

/// Making a shortcut costs a few calls, which those whose numbers keep changing should rarely pay.
constexpr std::uint32_t calls_per_shortcut = 32;

/// A jitted function that is called from another becomes part of it.
nb::object run_inside_trace(Callable& callable, std::span<PyObject* const> values,
                            PyObject* names) {
  const nb::object body = nb::getattr(&callable.head, "_inline");
  const std::size_t named = names != nullptr ? PyTuple_GET_SIZE(names) : 0;
  return checked(sleeping_if_python_ends([&] {
    return PyObject_Vectorcall(body.ptr(), values.data(), values.size() - named, names);
  }));
}

/// The libraries whose adapters must see a call; null if there is none.
struct Detours {
  const Library* resolving = nullptr;  ///< before it runs
  const Library* recording = nullptr;  ///< after
  bool has_two_autograds = false;
};

Detours find_detours(const Arguments& arguments) {
  Detours found;
  const Library* asked = nullptr;
  bool is_transforming = false;
  for (const std::span<const Leaf> leaves : {arguments.inputs(), arguments.outputs()}) {
    for (const auto& [tensor, library] : leaves) {
      if (!library->adapter.is_valid()) continue;
      if (std::exchange(asked, library) != library) is_transforming = library->is_transforming();
      const bool is_traced = is_transforming && library->ask("is_traced", tensor).is(Py_True);
      if (is_traced || library->is_lazy(tensor)) found.resolving = library;
      if (!library->needs_gradient(tensor)) continue;
      found.has_two_autograds |= found.recording != nullptr && found.recording != library;
      found.recording = library;
    }
  }
  return found;
}

void refuse_lost_gradient(const Arguments& arguments, const Variant& variant,
                          const Detours& detours) {
  if (arguments.out().is_valid()) {
    throw Error(ErrorKind::value,
                variant.name +
                    ": out= would hide this call from autograd, and a tensor in it needs a "
                    "gradient; use the returned result, or call under no_grad()");
  }
  const Leaf& first = arguments.inputs()[variant.first];
  if (first.library != detours.recording || detours.has_two_autograds) {
    throw Error(ErrorKind::type,
                variant.name +
                    ": a tensor needs a gradient, but the result would be of the library of the "
                    "first one, a " +
                    class_name(first.object) + "; convert that one, or detach the other");
  }
}

/// Hands the results to autograd, which also makes the writes.
nb::object answer_recorded(const Library& library, const Arguments& arguments,
                           const Variant& variant, const Exchange& exchange,
                           const Results& results) {
  nb::list operands;
  for (const Leaf& input : arguments.inputs()) operands.append(input.object);
  nb::list tape_inputs;
  for (const std::int64_t input : results.tape_inputs) tape_inputs.append(input);
  const nb::object attached =
      library.ask("record", std::static_pointer_cast<Recorded>(results.note), operands,
                  exchange.wrap_all(results), tape_inputs);
  std::size_t next = 0;
  return variant.containers.unpack(
      results.nesting->items.front(), [&]() -> nb::object { return attached[next++]; },
      arguments.inputs());
}

}  // namespace

std::shared_ptr<Variant> Callable::variant_for(Arguments& arguments) {
  if (runs_python) arguments.add_identities();
  if (std::shared_ptr<Variant> known = variants->find(arguments.key())) return known;
  const auto [args, kwargs] = arguments.pack();
  const nb::object described =
      call_hook(nb::getattr(&head, "_describe"), nb::make_tuple(args, kwargs));
  Variant variant;
  variant.name = nb::cast<std::string>(described.attr("name"));
  variant.operands = nb::cast<std::vector<std::string>>(described.attr("operands"));
  variant.identity = {nb::cast<std::string>(described.attr("code")),
                      nb::cast<std::string>(described.attr("constants")),
                      nb::cast<std::vector<std::string>>(described.attr("numbers")),
                      nb::cast<std::string>(described.attr("text")),
                      nb::cast<std::string>(described.attr("workload"))};
  variant.first = nb::cast<std::size_t>(described.attr("first"));
  variant.deterministic = nb::cast<bool>(described.attr("deterministic"));
  if (variant.operands.size() != arguments.inputs().size()) {
    throw Error(ErrorKind::runtime, variant.name + ": its arguments changed during the call");
  }
  for (const Leaf& input : arguments.inputs().first(runs_python ? variant.operands.size() : 0)) {
    variant.classes.push_back(nb::borrow(input.object.type()));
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
  Arguments arguments(values, names, callable.takes_out, callable.instance, scratch);
  const Detours detours = find_detours(arguments);
  if (detours.resolving != nullptr) {
    const auto [args, kwargs] = arguments.pack();
    const nb::handle out = arguments.out().is_valid() ? arguments.out() : Py_None;
    return detours.resolving->ask("resolve", nb::handle(&callable.head), args, kwargs, out);
  }
  if (detours.recording != nullptr) arguments.mark_recorded();
  const std::shared_ptr<Variant> variant = callable.variant_for(arguments);
  if (detours.recording != nullptr) refuse_lost_gradient(arguments, *variant, detours);

  const std::shared_ptr<Version> version = variant->current();
  if (detours.recording == nullptr) {
    const Function* function = version->function_on(Device::cpu());
    if (function != nullptr && !is_method && !arguments.out().is_valid() &&
        ++variants.calls_without_shortcut % calls_per_shortcut == 0) {
      variants.shortcut = Shortcut::make(*function, callable.runs_python ? version->watch : nullptr,
                                         values, names, arguments.numbers());
    }
    nb::object result = function ? run_bare(*function, arguments, *variant, scratch) : nb::object();
    if (result.is_valid()) return result;
  }
  Exchange exchange(arguments, *variant, scratch);
  const Function& function = variant->function_of(*version, exchange.device());
  exchange.note_writes();
  const Results results = [&] {
    ActiveCall active(&callable.head, arguments, *variant, *version,
                      {.gives_operands = !arguments.out().is_valid(), .passes_numbers = true});
    Context context{.before_long_work = [&active] { active.gil().drop(); }};
    exchange.lend(context, active.gil());
    return call_nested(function, exchange.inputs(), exchange.outputs(), context,
                       arguments.numbers());
  }();
  if (detours.recording != nullptr) {
    return answer_recorded(*detours.recording, arguments, *variant, exchange, results);
  }
  if (const auto* recorded = static_cast<const Recorded*>(results.note.get())) {
    for (const Recorded::Write& write : recorded->writes) {
      arguments.inputs()[write.operand].note_write();
    }
  }
  return exchange.answer(results);
}

}  // namespace ixjit::python
