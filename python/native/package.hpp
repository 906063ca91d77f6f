#pragma once

// The way from the extension to the Python half of the package: its errors and its hooks.

#include <exception>
#include <ixjit/error.hpp>
#include <nanobind/nanobind.h>
#include <string>

namespace ixjit::python {

namespace nb = nanobind;

/// Takes over a new reference from the C API, and throws the pending exception if it is null.
inline nb::object checked(PyObject* made) {
  if (made == nullptr) throw nb::python_error();
  return nb::steal(made);
}

/// Such as "numpy.ndarray" or "dict".
std::string class_name(nb::handle object);

/// An attribute of a module of the package, such as `("_dtypes", "spell")`.
nb::object package_attribute(const char* module, const char* name);

/// While one lives, `paddle.jit.to_static` does not try to translate each frame that starts.
class Untranslated {
 public:
  Untranslated();
  Untranslated(const Untranslated&) = delete;
  Untranslated& operator=(const Untranslated&) = delete;
  ~Untranslated();

 private:
  nb::object callback_;
};

/// Calls Python code of ours or the user's, out of the sight of `torch.compile` and `to_static`.
nb::object call_hook(nb::handle hook, nb::handle arguments);

/// Makes a C++ exception the pending Python one.
void raise_in_python(const std::exception_ptr& exception) noexcept;

}  // namespace ixjit::python
