#pragma once

// NumPy's arrays, read and made through its C API.

#include <cstdint>
#include <ixjit/internal/calls.hpp>
#include <ixjit/tensor.hpp>
#include <memory_resource>
#include <span>
#include <vector>

#include "package.hpp"

namespace ixjit::python {

/// `numpy.ndarray`, once `import_numpy` has run.
extern PyTypeObject* ndarray_type;

void import_numpy();

/// Whether it is a `numpy.generic`, such as `numpy.float32(1)`.
bool is_numpy_scalar(nb::handle object);

/// Python's own number for a NumPy scalar, or null if it is a date, a record or the like.
nb::object number_in_numpy_scalar(nb::handle scalar);

/// Borrows an array's memory.
Tensor from_array(nb::handle array);

/// An array over the memory of an object with the buffer protocol.
nb::object array_over_buffer(nb::handle object);

/// An array that shares the memory of a row-major tensor on the CPU.
nb::object to_array(const Tensor& tensor);

/// Whether it is an array that may be written.
bool is_writable_array(nb::handle object);

/// Describes an array in place, with its strides in `memory`. False if it is at all unusual.
bool describe_array(nb::handle array, BareTensor& described, std::pmr::memory_resource& memory);

/// The dtype, shape and strides of an exact `numpy.ndarray`.
class ArrayLayout {
 public:
  explicit ArrayLayout(nb::handle array);

  /// The data of `object` if it is an array of this layout, else null.
  const void* data_of(PyObject* object) const;

 private:
  nb::object descriptor_;
  std::vector<std::int64_t> shape_;
  std::vector<std::int64_t> strides_;
};

/// A larger result comes from the pool, which spares it the page faults of fresh memory.
constexpr std::size_t largest_small_bytes = std::size_t{64} << 10;

/// A row-major array in one allocation.
nb::object make_small_array(DType dtype, std::span<const std::int64_t> shape, std::size_t bytes,
                            void*& data);

}  // namespace ixjit::python
