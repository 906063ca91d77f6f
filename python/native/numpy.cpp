#include "numpy.hpp"

#define NPY_NO_DEPRECATED_API NPY_1_22_API_VERSION
#define NPY_TARGET_VERSION NPY_1_22_API_VERSION
#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <numpy/arrayobject.h>
#include <optional>
#include <string_view>
#include <type_traits>

namespace ixjit::python {

PyTypeObject* ndarray_type = nullptr;

namespace {

static_assert(std::is_same_v<npy_intp, std::int64_t>);

struct NumpyDType {
  DType dtype;
  int number;
  const char* name_in_ml_dtypes = nullptr;
};

// In the order of DType.
constexpr std::array<NumpyDType, 17> numpy_dtypes{{
    {DType::boolean, NPY_BOOL},
    {DType::i8, NPY_INT8},
    {DType::i16, NPY_INT16},
    {DType::i32, NPY_INT32},
    {DType::i64, NPY_INT64},
    {DType::u8, NPY_UINT8},
    {DType::u16, NPY_UINT16},
    {DType::u32, NPY_UINT32},
    {DType::u64, NPY_UINT64},
    {DType::f16, NPY_HALF},
    {DType::bf16, NPY_NOTYPE, "bfloat16"},
    {DType::f32, NPY_FLOAT32},
    {DType::f64, NPY_FLOAT64},
    {DType::c64, NPY_COMPLEX64},
    {DType::c128, NPY_COMPLEX128},
    {DType::f8e4m3fn, NPY_NOTYPE, "float8_e4m3fn"},
    {DType::f8e5m2, NPY_NOTYPE, "float8_e5m2"},
}};

constexpr auto dtype_by_number = [] {
  std::array<std::optional<DType>, NPY_HALF + 1> table{};
  for (const NumpyDType& each : numpy_dtypes) {
    if (each.number != NPY_NOTYPE) table[each.number] = each.dtype;
  }
  table[NPY_LONGLONG] = DType::i64;
  table[NPY_ULONGLONG] = DType::u64;
  return table;
}();

PyArray_Descr* make_descriptor(const NumpyDType& entry) {
  if (entry.name_in_ml_dtypes == nullptr) return PyArray_DescrFromType(entry.number);
  const nb::object module = nb::steal(PyImport_ImportModule("ml_dtypes"));
  if (!module.is_valid()) {
    PyErr_Clear();
    throw Error(ErrorKind::type, std::string("NumPy has no ") + entry.name_in_ml_dtypes +
                                     " of its own; `pip install ml_dtypes` gives it one");
  }
  PyArray_Descr* made = nullptr;
  if (PyArray_DescrConverter(nb::getattr(module, entry.name_in_ml_dtypes).ptr(), &made) == 0) {
    throw nb::python_error();
  }
  return made;
}

PyArray_Descr* descriptor_of(DType dtype) {
  static std::array<PyArray_Descr*, numpy_dtypes.size()> made{};
  const auto index = static_cast<std::size_t>(dtype);
  if (made[index] == nullptr) made[index] = make_descriptor(numpy_dtypes[index]);
  return made[index];
}

bool is_from_ml_dtypes(const PyTypeObject* scalar_type) {
  return std::string_view(scalar_type->tp_name).starts_with("ml_dtypes.");
}

std::optional<DType> find_dtype(PyArray_Descr* descriptor) {
  const auto number = static_cast<std::size_t>(descriptor->type_num);
  if (!PyArray_ISNBO(descriptor->byteorder)) return std::nullopt;
  if (number < dtype_by_number.size()) return dtype_by_number[number];
  if (!is_from_ml_dtypes(descriptor->typeobj)) return std::nullopt;
  for (const DType dtype : {DType::bf16, DType::f8e4m3fn, DType::f8e5m2}) {
    if (descriptor_of(dtype)->typeobj == descriptor->typeobj) return dtype;
  }
  return std::nullopt;
}

DType dtype_of(PyArray_Descr* descriptor) {
  if (const std::optional<DType> found = find_dtype(descriptor)) return *found;
  const std::string spelled = nb::str(nb::handle(&descriptor->ob_base)).c_str();
  if (!PyArray_ISNBO(descriptor->byteorder)) {
    throw Error(ErrorKind::type, "its dtype " + spelled +
                                     " has a foreign byte order; "
                                     "x.astype(x.dtype.newbyteorder('=')) converts it");
  }
  throw Error(ErrorKind::type, "its dtype " + spelled + " is not one of ixjit's");
}

/// In elements. False unless each is a whole number of them.
bool read_strides(PyArrayObject* array, std::int64_t* strides) {
  const npy_intp element = PyArray_ITEMSIZE(array);
  const int shift = std::countr_zero(static_cast<std::size_t>(element));
  npy_intp bits = 0;
  for (int axis = 0; axis < PyArray_NDIM(array); ++axis) {
    bits |= PyArray_STRIDES(array)[axis];
    strides[axis] = PyArray_STRIDES(array)[axis] >> shift;
  }
  return (bits & (element - 1)) == 0;
}

void refuse_broken_steps(PyArrayObject* array) {
  const npy_intp element = PyArray_ITEMSIZE(array);
  for (int axis = 0; axis < PyArray_NDIM(array) && PyArray_SIZE(array) > 0; ++axis) {
    const npy_intp bytes = PyArray_STRIDES(array)[axis];
    if (bytes % element == 0 || PyArray_DIMS(array)[axis] == 1) continue;
    throw Error(ErrorKind::value, "its stride of " + std::to_string(bytes) + " bytes on axis " +
                                      std::to_string(axis) + " is not a whole number of " +
                                      std::to_string(element) + "-byte elements; pass a copy");
  }
}

/// The base of a result: all that it does is keep the memory alive. Through its buffer NumPy
/// learns that the array may be made writable again.
struct Memory {
  PyObject head;
  std::shared_ptr<void> owner;
  void* data;
  Py_ssize_t bytes;

  static void deallocate(PyObject* object) {
    PyTypeObject* type = Py_TYPE(object);
    std::destroy_at(&reinterpret_cast<Memory*>(object)->owner);
    PyObject_Free(object);
    Py_DECREF(type);
  }

  static int get_buffer(PyObject* object, Py_buffer* view, int flags) {
    const auto* self = reinterpret_cast<Memory*>(object);
    return PyBuffer_FillInfo(view, object, self->data, self->bytes, 0, flags);
  }
};

PyTypeObject* memory_type = nullptr;

}  // namespace

void import_numpy() {
  if (_import_array() < 0) throw nb::python_error();
  ndarray_type = &PyArray_Type;

  std::array<PyType_Slot, 3> slots{{{Py_tp_dealloc, reinterpret_cast<void*>(Memory::deallocate)},
                                    {Py_bf_getbuffer, reinterpret_cast<void*>(Memory::get_buffer)},
                                    {}}};
  PyType_Spec spec{"ixjit._native.Memory", sizeof(Memory), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots.data()};
  memory_type = reinterpret_cast<PyTypeObject*>(checked(PyType_FromSpec(&spec)).release().ptr());
}

bool is_numpy_scalar(nb::handle object) { return PyArray_IsScalar(object.ptr(), Generic); }

nb::object number_in_numpy_scalar(nb::handle scalar) {
  PyObject* object = scalar.ptr();
  if (PyArray_IsScalar(object, Timedelta)) return {};
  if (PyArray_IsScalar(object, Integer)) return checked(PyNumber_Index(object));
  if (PyArray_IsScalar(object, Bool)) return checked(PyBool_FromLong(PyObject_IsTrue(object)));
  if (PyArray_IsScalar(object, ComplexFloating)) {
    return checked(PyComplex_FromCComplex(PyComplex_AsCComplex(object)));
  }
  if (PyArray_IsScalar(object, Floating) || is_from_ml_dtypes(Py_TYPE(object))) {
    return checked(PyNumber_Float(object));
  }
  return {};
}

Tensor from_array(nb::handle object) {
  auto* array = reinterpret_cast<PyArrayObject*>(object.ptr());
  const auto rank = static_cast<std::size_t>(PyArray_NDIM(array));
  TensorType type{dtype_of(PyArray_DESCR(array)),
                  std::span<const std::int64_t>(PyArray_DIMS(array), rank)};
  type.strides.resize(rank);
  if (!read_strides(array, type.strides.data())) refuse_broken_steps(array);
  if (PyArray_ISWRITEABLE(array)) return {PyArray_DATA(array), std::move(type)};
  return {static_cast<const void*>(PyArray_DATA(array)), std::move(type)};
}

nb::object array_over_buffer(nb::handle object) {
  // Without the view, NumPy would read `bytes` as one string.
  const nb::object view = checked(PyMemoryView_FromObject(object.ptr()));
  return checked(PyArray_FromAny(view.ptr(), nullptr, 0, 0, 0, nullptr));
}

nb::object to_array(const Tensor& tensor) {
  PyArray_Descr* descriptor = descriptor_of(tensor.dtype());
  Py_INCREF(descriptor);
  // An empty result may have no memory. NumPy then allocates, and reads any flag as Fortran order.
  nb::object made = checked(PyArray_NewFromDescr(
      ndarray_type, descriptor, static_cast<int>(tensor.shape().size()), tensor.shape().data(),
      nullptr, tensor.data(), tensor.data() != nullptr ? NPY_ARRAY_CARRAY : 0, nullptr));
  if (tensor.data() == nullptr) return made;

  auto* array = reinterpret_cast<PyArrayObject*>(made.ptr());
  Memory* memory = PyObject_New(Memory, memory_type);
  if (memory == nullptr) throw nb::python_error();
  std::construct_at(&memory->owner, tensor.owner());
  memory->data = tensor.data();
  memory->bytes = PyArray_NBYTES(array);
  if (PyArray_SetBaseObject(array, &memory->head) < 0) throw nb::python_error();
  return made;
}

bool is_writable_array(nb::handle object) {
  return Py_TYPE(object.ptr()) == ndarray_type &&
         PyArray_ISWRITEABLE(reinterpret_cast<PyArrayObject*>(object.ptr()));
}

bool describe_array(nb::handle object, BareTensor& described, std::pmr::memory_resource& memory) {
  auto* array = reinterpret_cast<PyArrayObject*>(object.ptr());
  const auto rank = static_cast<std::size_t>(PyArray_NDIM(array));
  const std::optional<DType> dtype = find_dtype(PyArray_DESCR(array));
  if (!dtype) return false;
  std::int64_t* strides = std::pmr::polymorphic_allocator<std::int64_t>(&memory).allocate(rank);
  described = {PyArray_DATA(array), *dtype, {PyArray_DIMS(array), rank}, {strides, rank}};
  return read_strides(array, strides);
}

ArrayLayout::ArrayLayout(nb::handle object) {
  auto* array = reinterpret_cast<PyArrayObject*>(object.ptr());
  descriptor_ = nb::borrow(reinterpret_cast<PyObject*>(PyArray_DESCR(array)));
  shape_.assign(PyArray_DIMS(array), PyArray_DIMS(array) + PyArray_NDIM(array));
  strides_.assign(PyArray_STRIDES(array), PyArray_STRIDES(array) + PyArray_NDIM(array));
}

const void* ArrayLayout::data_of(PyObject* object) const {
  if (Py_TYPE(object) != ndarray_type) return nullptr;
  auto* array = reinterpret_cast<PyArrayObject*>(object);
  if (reinterpret_cast<PyObject*>(PyArray_DESCR(array)) != descriptor_.ptr() ||
      PyArray_NDIM(array) != std::ssize(shape_)) {
    return nullptr;
  }
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    if (PyArray_DIMS(array)[axis] != shape_[axis]) return nullptr;
    if (PyArray_STRIDES(array)[axis] != strides_[axis]) return nullptr;
  }
  return PyArray_DATA(array);
}

nb::object make_small_array(DType dtype, std::span<const std::int64_t> shape, std::size_t bytes,
                            void*& data) {
  PyArray_Descr* descriptor = descriptor_of(dtype);
  // One allocation holds the base object and the data.
  constexpr std::size_t alignment = 64;
  auto* memory = static_cast<Memory*>(PyObject_Malloc(sizeof(Memory) + alignment + bytes));
  if (memory == nullptr) throw std::bad_alloc();
  nb::object base = nb::steal(PyObject_Init(&memory->head, memory_type));
  std::construct_at(&memory->owner);
  auto* start = reinterpret_cast<std::byte*>(memory + 1);
  memory->data = data = start + -reinterpret_cast<std::uintptr_t>(start) % alignment;
  memory->bytes = static_cast<Py_ssize_t>(bytes);

  Py_INCREF(descriptor);
  nb::object made =
      checked(PyArray_NewFromDescr(ndarray_type, descriptor, static_cast<int>(shape.size()),
                                   shape.data(), nullptr, data, NPY_ARRAY_CARRAY, nullptr));
  if (PyArray_SetBaseObject(reinterpret_cast<PyArrayObject*>(made.ptr()), base.release().ptr()) <
      0) {
    throw nb::python_error();
  }
  return made;
}

}  // namespace ixjit::python
