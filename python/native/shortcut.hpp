#pragma once

#include <ixjit/function.hpp>
#include <ixjit/internal/calls.hpp>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "numpy.hpp"
#include "watch.hpp"

namespace ixjit::python {

/// One recent small call on NumPy arrays. The next like it compares its arguments and jumps, which
/// is what it takes to cost less than NumPy's own half a microsecond.
class Shortcut {
 public:
  /// For a call that has just given `result`. Null unless that is one small array, and each
  /// argument is an array or a plain constant. `watch` is null unless the function is Python's.
  static std::shared_ptr<const Shortcut> make(const Function& function,
                                              std::shared_ptr<const Watch> watch,
                                              std::span<PyObject* const> values, PyObject* names,
                                              std::span<const Tensor> inputs, nb::handle result);

  explicit Shortcut(nb::handle result) : result_(result) {}

  /// Null if this is another call.
  nb::object run(std::span<PyObject* const> values, PyObject* names) const;

 private:
  /// A constant is immutable, so it is the same if it is the same object.
  std::vector<std::variant<ArrayLayout, nb::object>> arguments_;
  nb::object names_;
  ArrayLayout result_;
  Rerun rerun_;
  std::shared_ptr<const Watch> watch_;
};

}  // namespace ixjit::python
