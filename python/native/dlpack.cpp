#include "dlpack.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <type_traits>
#include <utility>

namespace ixjit::python {
namespace {

using enum dl::Code;

// In the order of DType.
constexpr std::array<dl::DataType, 17> dlpack_dtypes{{
    {boolean, 8},
    {integer, 8},
    {integer, 16},
    {integer, 32},
    {integer, 64},
    {unsigned_integer, 8},
    {unsigned_integer, 16},
    {unsigned_integer, 32},
    {unsigned_integer, 64},
    {floating, 16},
    {bfloat, 16},
    {floating, 32},
    {floating, 64},
    {complex, 64},
    {complex, 128},
    {float8_e4m3fn, 8},
    {float8_e5m2, 8},
}};

DType dtype_from_dlpack(dl::DataType dtype) {
  const auto* found = std::find(dlpack_dtypes.begin(), dlpack_dtypes.end(), dtype);
  if (found != dlpack_dtypes.end()) return static_cast<DType>(found - dlpack_dtypes.begin());
  throw Error(ErrorKind::type, "its dtype (DLPack code " +
                                   std::to_string(static_cast<int>(dtype.code)) + ", " +
                                   std::to_string(dtype.lanes) + " x " +
                                   std::to_string(dtype.bits) + " bits) is not one of ixjit's");
}

/// A DLPack header together with what it points to. Its deleter needs no GIL.
template <class Managed>
struct Export {
  Managed managed = {};
  Dims shape;
  Dims strides;
  std::shared_ptr<void> owner;

  explicit Export(const Tensor& tensor)
      : shape(tensor.shape()), strides(tensor.strides()), owner(tensor.owner()) {
    if constexpr (std::is_same_v<Managed, dl::Versioned>) managed.version = dl::version;
    managed.context = this;
    managed.deleter = [](Managed* self) { delete static_cast<Export*>(self->context); };
    managed.tensor = {.data = tensor.data(),
                      .device = to_dlpack(tensor.device()),
                      .rank = static_cast<std::int32_t>(shape.size()),
                      .dtype = dlpack_dtypes[static_cast<std::size_t>(tensor.dtype())],
                      .shape = shape.data(),
                      .strides = strides.data()};
  }
};

template <class Managed>
Managed* held_in(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, Managed::capsule_name) == 0) return nullptr;
  return static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::capsule_name));
}

template <class Managed>
nb::object make_capsule(const Tensor& tensor) {
  // A consumer renames the capsule, and then calls the deleter itself.
  const auto delete_unconsumed = [](PyObject* capsule) {
    if (auto* managed = held_in<Managed>(capsule)) managed->deleter(managed);
  };
  auto exported = std::make_unique<Export<Managed>>(tensor);
  nb::object capsule =
      checked(PyCapsule_New(&exported->managed, Managed::capsule_name, delete_unconsumed));
  std::ignore = exported.release();
  return capsule;
}

}  // namespace

Device from_dlpack(dl::Device device) {
  switch (device.type) {
    case dl::DeviceType::cpu:
    case dl::DeviceType::cuda_host:
      return Device::cpu();
    case dl::DeviceType::cuda:
    case dl::DeviceType::cuda_managed:
      return Device::cuda(device.index);
  }
  throw Error(ErrorKind::runtime, "it is on a device of DLPack type " +
                                      std::to_string(static_cast<int>(device.type)) +
                                      ", and ixjit runs on the CPU and CUDA only");
}

dl::Device to_dlpack(Device device) {
  return {device == Device::cpu() ? dl::DeviceType::cpu : dl::DeviceType::cuda, device.index};
}

Tensor from_dlpack(const dl::Tensor& tensor, bool writable) {
  if (tensor.rank < 0 || (tensor.rank > 0 && tensor.shape == nullptr)) {
    throw Error(ErrorKind::value, "its DLPack header has no shape");
  }
  const auto rank = static_cast<std::size_t>(tensor.rank);
  TensorType type{dtype_from_dlpack(tensor.dtype),
                  std::span<const std::int64_t>(tensor.shape, rank)};
  if (tensor.strides != nullptr) type.strides = std::span<const std::int64_t>(tensor.strides, rank);
  const Device device = from_dlpack(tensor.device);
  if (tensor.data == nullptr && element_count(type.shape) != 0) {
    throw Error(ErrorKind::type, "it has a shape but no memory");
  }
  std::byte* data = static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
  if (writable) return {data, std::move(type), device};
  return {static_cast<const std::byte*>(data), std::move(type), device};
}

Tensor from_capsule(nb::handle capsule) {
  if (const auto* legacy = held_in<dl::Legacy>(capsule.ptr())) {
    return from_dlpack(legacy->tensor, true);
  }
  const auto* managed = held_in<dl::Versioned>(capsule.ptr());
  if (managed == nullptr) throw Error(ErrorKind::type, "its __dlpack__ gave no DLPack capsule");
  if (managed->version.major != dl::version.major) {
    throw Error(ErrorKind::type, "it speaks DLPack " + std::to_string(managed->version.major) +
                                     ", and ixjit speaks 1");
  }
  // What is written into a copy would be lost.
  const bool writable = (managed->flags & (dl::Versioned::read_only | dl::Versioned::copied)) == 0;
  return from_dlpack(managed->tensor, writable);
}

nb::object to_capsule(const Tensor& tensor, bool versioned) {
  return versioned ? make_capsule<dl::Versioned>(tensor) : make_capsule<dl::Legacy>(tensor);
}

nb::object to_library(const Tensor& tensor, const dl::ExchangeApi& api) {
  void* object = nullptr;
  if (api.adopt(&(new Export<dl::Versioned>(tensor))->managed, &object) != 0) {
    throw nb::python_error();
  }
  return nb::steal(static_cast<PyObject*>(object));
}

}  // namespace ixjit::python
