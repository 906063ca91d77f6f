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

/// One recent small call on NumPy arrays. The next like it compares its arguments and jumps, in
/// half the time of `run_bare`, which is what it takes to beat NumPy on a few elements.
class Shortcut {
 public:
  /// Null unless the call can be run bare, gives a small array, and has only arrays and plain
  /// constants for arguments. `watch` is null unless the function is Python's.
  static std::shared_ptr<const Shortcut> make(const Function& function,
                                              std::shared_ptr<const Watch> watch,
                                              std::span<PyObject* const> values, PyObject* names,
                                              std::span<const std::int64_t> numbers);

  /// Null if this is another call.
  nb::object run(std::span<PyObject* const> values, PyObject* names) const;

 private:
  /// A constant is immutable, so it is the same if it is the same object.
  std::vector<std::variant<ArrayLayout, nb::object>> arguments_;
  nb::object names_;
  Rerun rerun_;
  std::size_t result_bytes_ = 0;
  std::shared_ptr<const Watch> watch_;
};

}  // namespace ixjit::python
