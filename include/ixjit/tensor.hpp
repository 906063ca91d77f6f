#pragma once

#include <cstdint>
#include <ixjit/dims.hpp>
#include <ixjit/dtype.hpp>
#include <ixjit/export.hpp>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace ixjit {

/// Where memory lives and kernels run.
struct Device {
  /// The back end.
  enum class Kind : std::uint8_t { cpu, cuda };

  Kind kind = Kind::cpu;
  int index = 0;  ///< which GPU, as the driver counts them

  /// The host, and one GPU.
  static constexpr Device cpu() { return {}; }
  static constexpr Device cuda(int index = 0) { return {Kind::cuda, index}; }

  /// The same kind and index.
  friend bool operator==(const Device&, const Device&) = default;
};

/// All that a kernel knows of a tensor, other than its address.
struct TensorType {
  DType dtype = DType::f32;
  Dims shape = {};
  Dims strides = {};  ///< in elements, of any sign; none means row-major
};

/// Whether both name the same elements at the same offsets, however their strides are spelled.
IXJIT_API bool operator==(const TensorType& a, const TensorType& b);

/// The strides of `type`, worked out if it leaves them unsaid.
IXJIT_API Dims strides_of(const TensorType& type);

/// The number of elements. A value error if it does not fit in 63 bits.
IXJIT_API std::int64_t element_count(const Dims& shape);

/// Spells a type as `f32[8,64]`, or `f32[8,64]{1,8}` when it is not row-major.
IXJIT_API std::string to_string(const TensorType& type);

/// Spells a device as `cpu` or `cuda:0`.
IXJIT_API std::string to_string(Device device);

/// Reads the spelling of `to_string`, with `?` for an unknown extent. An extent or a stride may
/// also be a name, as in `f16[b,t,40]` or `f32[m,n]{1,m}`.
IXJIT_API TensorType parse_type(std::string_view text);

/// What stands in Dims for a name: a negative number, which means that only in this process.
/// `Function::plan` compiles for a range of its values, and `infer` takes it as unknown.
IXJIT_API std::int64_t named_extent(std::string_view name);

/// The name that `extent` stands for. Empty if it is none.
IXJIT_API std::string_view extent_name(std::int64_t extent);

/// Reads `cpu`, `cuda` or `cuda:N`.
IXJIT_API Device parse_device(std::string_view text);

/// Typed memory. Copies share it. A tensor is checked when it is passed to a call, not before.
class Tensor {
 public:
  /// No memory, to be assigned to later.
  Tensor() = default;

  /// Borrows `data`, the address of element zero, or keeps it alive through `owner`.
  /// In a GPU call the driver is asked where the memory is, so `device` may be left unsaid.
  Tensor(void* data, TensorType type, Device device = {}, std::shared_ptr<void> owner = {})
      : data_(data), type_(std::move(type)), device_(device), owner_(std::move(owner)) {}

  /// Borrows memory that must not be written: such a tensor is refused as `out`.
  template <class T>
  Tensor(const T* data, TensorType type, Device device = {}, std::shared_ptr<void> owner = {})
      : Tensor(static_cast<void*>(const_cast<T*>(data)), std::move(type), device,
               std::move(owner)) {
    writable_ = false;
  }

  /// The same, for a typed pointer to memory that may be written.
  template <class T>
  Tensor(T* data, TensorType type, Device device = {}, std::shared_ptr<void> owner = {})
      : Tensor(static_cast<void*>(data), std::move(type), device, std::move(owner)) {}

  /// What it was made with.
  void* data() const { return data_; }
  const TensorType& type() const { return type_; }
  DType dtype() const { return type_.dtype; }
  const Dims& shape() const { return type_.shape; }
  Device device() const { return device_; }
  bool writable() const { return writable_; }

  /// In elements, worked out if the type leaves them unsaid.
  Dims strides() const { return strides_of(type_); }

  /// What keeps the memory alive; null if it is borrowed.
  const std::shared_ptr<void>& owner() const { return owner_; }

 private:
  void* data_ = nullptr;
  TensorType type_;
  Device device_;
  bool writable_ = true;
  std::shared_ptr<void> owner_;
};

}  // namespace ixjit
