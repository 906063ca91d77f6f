#include "dlpack.hpp"

#include <algorithm>
#include <memory>
#include <type_traits>
#include <utility>

namespace ixjit::python {
namespace {

/// A DLPack header together with what it points to. Its deleter needs no GIL.
template <class Managed>
struct Export {
  Managed managed = {};
  TensorType type;
  std::shared_ptr<void> owner;

  explicit Export(const Tensor& tensor) : type(tensor.type()), owner(tensor.owner()) {
    if constexpr (std::is_same_v<Managed, dl::Versioned>) managed.version = dl::version;
    managed.context = this;
    managed.deleter = [](Managed* self) { delete static_cast<Export*>(self->context); };
    managed.tensor = dlpack::describe(type, tensor.device(), tensor.data());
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

/// CuPy 14 divides a stride in bytes by the element's size as if it were unsigned.
void restore_negative_strides(TensorType& type) {
  const auto size = static_cast<std::int64_t>(size_of(type.dtype));
  for (std::int64_t& stride : type.strides) {
    std::uint64_t bytes = 0;
    if (__builtin_mul_overflow(stride, size, &bytes) || bytes <= INT64_MAX) continue;
    stride = static_cast<std::int64_t>(bytes) / size;
  }
}

}  // namespace

Tensor from_dlpack(const DLTensor& tensor, bool writable) {
  TensorType type = dlpack::type_of(tensor);
  const Device device = dlpack::device_of(tensor.device);
  if (device != Device::cpu()) restore_negative_strides(type);
  void* data = dlpack::data_of(tensor);
  if (data == nullptr && element_count(type.shape) != 0) {
    throw Error(ErrorKind::type, "it has a shape but no memory");
  }
  if (writable) return {data, std::move(type), device};
  return {static_cast<const void*>(data), std::move(type), device};
}

bool describe_header(const DLTensor& tensor, BareTensor& described) {
  const std::optional<DType> dtype = dlpack::find_dtype(tensor.dtype);
  if (!dtype || dlpack::kind_of(tensor.device) != kDLCPU) return false;
  const auto rank = static_cast<std::size_t>(tensor.ndim);
  described = {dlpack::data_of(tensor), *dtype, {tensor.shape, rank}, {tensor.strides, rank}};
  const bool lacks_memory =
      described.data == nullptr && std::ranges::count(described.shape, 0) == 0;
  return !lacks_memory && (tensor.strides != nullptr || rank == 0);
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

std::shared_ptr<void> borrow_memory(std::size_t bytes, Device device, const dl::ExchangeApi& api) {
  TensorType type{DType::u8, {static_cast<std::int64_t>(bytes)}};
  DLTensor like = dlpack::describe(type, device, nullptr);
  dl::Versioned* made = nullptr;
  if (api.allocate(&like, &made, nullptr, [](void*, const char*, const char*) {}) != 0)
    return nullptr;
  return {dlpack::data_of(made->tensor), [made](void*) {
            if (made->deleter != nullptr) made->deleter(made);
          }};
}

nb::object to_library(const Tensor& tensor, const dl::ExchangeApi& api) {
  void* object = nullptr;
  if (api.adopt(&(new Export<dl::Versioned>(tensor))->managed, &object) != 0) {
    throw nb::python_error();
  }
  return nb::steal(static_cast<PyObject*>(object));
}

}  // namespace ixjit::python
