#include "package.hpp"

#include <array>
#include <new>
#include <string_view>

#include "gil.hpp"

namespace ixjit::python {
namespace {

// While a compiled function runs, torch.compile tries to compile every Python frame that starts,
// so a trace would be traced in turn. This is `invoke` under torch's own switch, once it has one.
nb::handle uncompiled_invoker() {
  static nb::handle invoker;
  if (invoker.is_valid()) return invoker;
  PyObject* dynamo = PyDict_GetItemString(PyImport_GetModuleDict(), "torch._dynamo");
  if (dynamo != nullptr && nb::hasattr(dynamo, "disable")) {
    invoker = nb::getattr(dynamo, "disable")(package_attribute("_function", "invoke")).release();
  }
  return invoker;
}

/// Sets the callback that Paddle gives each frame to, and returns the one before. Null if none.
nb::handle paddles_switch() {
  static nb::handle exchange;
  if (exchange.is_valid()) return exchange;
  PyObject* core = PyDict_GetItemString(PyImport_GetModuleDict(), "paddle.base.core");
  if (core != nullptr && nb::hasattr(core, "set_eval_frame")) {
    exchange = nb::getattr(core, "set_eval_frame").release();
  }
  return exchange;
}

void set_error(ErrorKind kind, std::string_view message) noexcept {
  static constexpr std::array classes{"IndexError", "ValueError", "TypeError", "MemoryError",
                                      "RuntimeError"};
  try {
    // A message may quote a piece of the user's text that was cut inside a character.
    const nb::object text = checked(
        PyUnicode_DecodeUTF8(message.data(), static_cast<Py_ssize_t>(message.size()), "replace"));
    const nb::object type = package_attribute("_errors", classes[static_cast<std::size_t>(kind)]);
    PyErr_SetObject(type.ptr(), text.ptr());
  } catch (nb::python_error& error) {
    error.restore();
  }
}

}  // namespace

Untranslated::Untranslated() {
  if (const nb::handle exchange = paddles_switch()) callback_ = exchange(nb::none());
}

Untranslated::~Untranslated() {
  if (!callback_.is_valid() || callback_.is_none()) return;
  const nb::error_scope pending;
  Py_XDECREF(PyObject_CallOneArg(paddles_switch().ptr(), callback_.ptr()));
}

std::string class_name(nb::handle object) { return nb::inst_name(object).c_str(); }

nb::object package_attribute(const char* module, const char* name) {
  const std::string path = std::string("ixjit.") + module;
  if (PyObject* loaded = PyDict_GetItemString(PyImport_GetModuleDict(), path.c_str())) {
    return nb::getattr(loaded, name);
  }
  return nb::getattr(nb::module_::import_(path.c_str()), name);
}

nb::object call_hook(nb::handle hook, nb::handle arguments) {
  const nb::handle invoker = uncompiled_invoker();
  const Untranslated untranslated;
  return checked(sleeping_if_python_ends([&] {
    if (!invoker.is_valid()) return PyObject_Call(hook.ptr(), arguments.ptr(), nullptr);
    return PyObject_CallFunctionObjArgs(invoker.ptr(), hook.ptr(), arguments.ptr(), nullptr);
  }));
}

void raise_in_python(const std::exception_ptr& exception) noexcept {
  try {
    std::rethrow_exception(exception);
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const Error& error) {
    set_error(error.kind(), error.what());
  } catch (const std::bad_alloc&) {
    set_error(ErrorKind::memory, "out of memory");
  } catch (const std::exception& error) {
    set_error(ErrorKind::runtime, error.what());
  }
}

}  // namespace ixjit::python
