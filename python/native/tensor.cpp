// `ixjit.TensorType`, and `ixjit.Tensor`, which answers for libraries that ixjit does not know.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>

#include "classes.hpp"
#include "dlpack.hpp"
#include "gil.hpp"
#include "numpy.hpp"
#include "runtimes.hpp"

namespace ixjit::python {
namespace {

using namespace nb::literals;
using IntegerPair = std::pair<int, int>;

IntegerPair dlpack_device(const Tensor& tensor) {
  const DLDevice device = dlpack::describe(tensor.device());
  return {device.device_type, device.device_id};
}

nb::object export_tensor(const Tensor& tensor, std::optional<std::int64_t> stream,
                         std::optional<IntegerPair> max_version, std::optional<IntegerPair> device,
                         std::optional<bool> copy) {
  if (copy.value_or(false) || (device && *device != dlpack_device(tensor))) {
    throw nb::buffer_error("an ixjit.Tensor is exported without a copy, on its own device");
  }
  // It was computed on the default stream. -1 asks for no order, and 1 is that stream.
  if (tensor.device() != Device::cpu() && stream && *stream > 1) {
    const Runtime runtime = runtime_on(tensor.device());
    Gil gil;
    gil.drop();
    runtime.synchronize();
  }
  return to_capsule(tensor, max_version && max_version->first >= 1);
}

nb::object as_array(const Tensor& tensor, nb::handle /*dtype*/, nb::handle copy) {
  if (tensor.device() != Device::cpu()) {
    throw Error(ErrorKind::type, "NumPy cannot view a tensor on " + to_string(tensor.device()));
  }
  // NumPy converts the dtype itself, but trusts us to have copied.
  const nb::object array = to_array(tensor);
  return copy.is(Py_True) ? array.attr("copy")() : array;
}

/// A pickle holds its type, its device and its bytes. Every one is a fresh result, so row-major.
using Pickled = std::tuple<TensorType, std::string, nb::bytes>;

std::size_t byte_count(const TensorType& type) {
  return static_cast<std::size_t>(element_count(type.shape) * size_of(type.dtype));
}

Pickled pickle_tensor(const Tensor& tensor) {
  const std::size_t size = byte_count(tensor.type());
  const nb::object bytes =
      checked(PyBytes_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(size)));
  runtime_on(tensor.device()).copy_bytes(PyBytes_AS_STRING(bytes.ptr()), tensor.data(), size);
  return {tensor.type(), to_string(tensor.device()), nb::borrow<nb::bytes>(bytes)};
}

void unpickle_tensor(Tensor* self, const Pickled& pickled) {
  const auto& [type, device, bytes] = pickled;
  const Runtime runtime = runtime_on(parse_device(device));
  Tensor tensor = runtime.allocate(type);
  if (bytes.size() != byte_count(type)) {
    throw Error(ErrorKind::value,
                "a pickled " + to_string(type) + " has the wrong number of bytes");
  }
  runtime.copy_bytes(tensor.data(), bytes.data(), bytes.size());
  new (self) Tensor(std::move(tensor));
}

}  // namespace

nb::object shape_to_python(const Dims& shape) {
  nb::list extents;
  for (const std::int64_t extent : shape) {
    const std::string_view name = extent_name(extent);
    extents.append(extent == unknown ? nb::none()
                   : name.empty()    ? nb::cast(extent)
                                     : nb::cast(name));
  }
  return nb::tuple(extents);
}

nb::object dtype_to_python(DType dtype) {
  return package_attribute("_constants", "DType")(name_of(dtype));
}

void bind_tensor(nb::module_& module) {
  const auto spell = [](const TensorType& type) { return to_string(type); };
  nb::class_<TensorType>(module, "TensorType",
                         "A dtype, a shape and strides, spelled as in `f32[8,64]{1,8}`.")
      .def(
          "__init__",
          [](TensorType* self, std::string_view text) { new (self) TensorType(parse_type(text)); },
          "text"_a)
      .def_prop_ro("dtype", [](const TensorType& type) { return dtype_to_python(type.dtype); })
      .def_prop_ro("shape", [](const TensorType& type) { return shape_to_python(type.shape); })
      .def(
          "__eq__", [](const TensorType& a, const TensorType& b) { return a == b; },
          nb::is_operator())
      .def("__hash__", [=](const TensorType& type) { return nb::hash(nb::cast(spell(type))); })
      .def("__reduce__",
           [=](const TensorType& type) {
             return nb::make_tuple(nb::type<TensorType>(), nb::make_tuple(spell(type)));
           })
      .def("__repr__", spell);

  nb::class_<Tensor>(module, "Tensor",
                     "A result for a library that ixjit does not know. It exports DLPack.")
      .def_prop_ro("dtype", [](const Tensor& tensor) { return dtype_to_python(tensor.dtype()); })
      .def_prop_ro("shape", [](const Tensor& tensor) { return shape_to_python(tensor.shape()); })
      .def_prop_ro("ndim", [](const Tensor& tensor) { return tensor.shape().size(); })
      .def_prop_ro("device", [](const Tensor& tensor) { return to_string(tensor.device()); })
      .def("__dlpack__", export_tensor, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__", dlpack_device)
      .def("__array__", as_array, "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__getstate__", pickle_tensor)
      .def("__setstate__", unpickle_tensor)
      .def("__repr__", [](const Tensor& tensor) {
        return "<ixjit.Tensor " + to_string(tensor.type()) + " on " + to_string(tensor.device()) +
               ">";
      });

  module.def("dtype_name", [](std::string_view name) { return name_of(parse_dtype(name)); });
}

}  // namespace ixjit::python
