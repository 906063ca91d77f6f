#pragma once

// The native base of `ixjit.Function`, so that a warm call runs no Python code.

#include <memory>

#include "arguments.hpp"
#include "variants.hpp"

namespace ixjit::python {

/// Its subclass gives it `_describe`, `_trace` and `_inline`.
struct Callable {
  PyObject head;
  vectorcallfunc vectorcall;
  PyObject* dict;
  PyObject* weak_references;

  /// A method has an instance, and shares the attributes and the variants of its origin.
  PyObject* instance;
  PyObject* origin;

  Variants* variants;
  bool takes_out;
  bool
      runs_python;  ///< as an operation and a text do not, so that they see less of their arguments
  bool binds;       ///< whether it becomes a method in a class, as a `def` does

  /// The variant that these arguments select, made if it is new.
  std::shared_ptr<Variant> variant_for(Arguments& arguments);
};

/// Runs a Callable, in vectorcall's form.
nb::object run(Callable& callable, std::span<PyObject* const> values, PyObject* names);

}  // namespace ixjit::python
