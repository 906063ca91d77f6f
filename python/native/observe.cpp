// Telling `_state.Watcher` of the calls that a traced function makes. Most are our own, and are
// passed over here, where that costs least.

#include <utility>

#include "classes.hpp"
#include "gil.hpp"
#include "trace.hpp"
#include "watch.hpp"

namespace ixjit::python {
namespace {

struct Observation {
  nb::object enter;
  nb::object leave;
  nb::object call;
  int unwatched_depth = 0;  ///< of calls inside one that the watcher has declined
  int isinstance_depth = 0;
};

thread_local Observation* observation = nullptr;

int on_event(PyObject* isinstance, PyFrameObject* frame, int event, PyObject* argument) {
  if (observation == nullptr) return 0;
  Observation& seen = *observation;
  const bool begins = event == PyTrace_CALL || event == PyTrace_C_CALL;
  const bool is_python = event == PyTrace_CALL || event == PyTrace_RETURN;
  if (seen.unwatched_depth > 0) {
    seen.unwatched_depth += begins ? 1 : -1;
    return 0;
  }
  if (!is_python && argument == isinstance) {
    seen.isinstance_depth += begins ? 1 : -1;
    return 0;
  }
  if (!is_python && !begins) return 0;
  const nb::handle hook = !is_python ? seen.call : begins ? seen.enter : seen.leave;
  PyObject* subject = is_python ? reinterpret_cast<PyObject*>(frame) : argument;
  const nb::object is_watched = nb::steal(PyObject_CallOneArg(hook.ptr(), subject));
  if (is_watched.is(Py_False)) seen.unwatched_depth = 1;
  return is_watched.is_valid() ? 0 : -1;
}

/// The result, and whether its calls were seen, as they are not from within a debugger's hook.
nb::tuple observe(nb::handle watcher, nb::handle body, const nb::tuple& args,
                  const nb::dict& kwargs) {
  PyThreadState* thread = PyThreadState_Get();
  const Py_tracefunc profiler = thread->c_profilefunc;
  const nb::object profile = nb::borrow(thread->c_profileobj);
  const nb::object isinstance = nb::module_::import_("builtins").attr("isinstance");
  Observation begun{watcher.attr("enter"), watcher.attr("leave"), watcher.attr("call")};

  Observation* outer = std::exchange(observation, &begun);
  PyEval_SetProfile(on_event, isinstance.ptr());
  PyObject* result =
      sleeping_if_python_ends([&] { return PyObject_Call(body.ptr(), args.ptr(), kwargs.ptr()); });
  const bool was_observed = thread->tracing == 0 && thread->c_profilefunc == on_event;
  {
    const nb::error_scope pending;
    PyEval_SetProfile(profiler, profile.ptr());
  }
  observation = outer;
  return nb::make_tuple(checked(result), was_observed);
}

nb::object measure(const Length& length, nb::handle measured) {
  if (measured.type().is(length.traced_class)) return measured.attr("_length")();
  return nb::int_(nb::len(measured));
}

}  // namespace

void bind_observe(nb::module_& module) {
  nb::enum_<Way>(module, "Way")
      .value("item", Way::item)
      .value("attribute", Way::attribute)
      .value("cell", Way::cell)
      .value("call", Way::call);
  static const nb::handle absent = nb::module_::import_("builtins").attr("object")().release();
  module.attr("ABSENT") = absent;

  const auto any = nb::arg().none();
  module.def(
      "peek",
      [](Way way, nb::handle holder, nb::handle key) {
        const nb::object value = peek(way, holder, key);
        return value.is_valid() ? value : nb::borrow(absent);
      },
      any, any, any);
  module.def(
      "watch",
      [](Way way, nb::handle holder, nb::handle key, nb::handle value) {
        ActiveCall::tracing().watch().add(way, holder, key, value.is(absent) ? nullptr : value);
      },
      any, any, any, any);
  module.def(
      "is_same", [](nb::handle a, nb::handle b) { return is_same(a.ptr(), b.ptr()); }, any, any);
  nb::class_<Length>(module, "Length").def(nb::init<nb::object>()).def("__call__", measure, any);
  module.def("watch_in_vain", [] { ActiveCall::tracing().watch().end(); });
  module.def("has_watch_ended", [] { return ActiveCall::tracing().watch().has_ended(); });
  module.def("observe", observe);
  module.def("is_in_isinstance",
             [] { return observation != nullptr && observation->isinstance_depth > 0; });
}

}  // namespace ixjit::python
