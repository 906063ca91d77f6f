#include "runtime/dlpack/types.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstring>
#include <ixjit/error.hpp>
#include <ixjit/ixjit.h>
#include <string>

namespace ixjit::dlpack {
namespace {

// In the order of DType.
constexpr std::array<DLDataType, 17> dtypes{{
    {IXJIT_DL_BOOL, 8, 1},
    {kDLInt, 8, 1},
    {kDLInt, 16, 1},
    {kDLInt, 32, 1},
    {kDLInt, 64, 1},
    {kDLUInt, 8, 1},
    {kDLUInt, 16, 1},
    {kDLUInt, 32, 1},
    {kDLUInt, 64, 1},
    {kDLFloat, 16, 1},
    {kDLBfloat, 16, 1},
    {kDLFloat, 32, 1},
    {kDLFloat, 64, 1},
    {kDLComplex, 64, 1},
    {kDLComplex, 128, 1},
    {IXJIT_DL_FLOAT8_E4M3FN, 8, 1},
    {IXJIT_DL_FLOAT8_E5M2, 8, 1},
}};

DType dtype_of(DLDataType dtype) {
  if (const std::optional<DType> found = find_dtype(dtype)) return *found;
  throw Error(ErrorKind::type, "its dtype (DLPack code " + std::to_string(dtype.code) + ", " +
                                   std::to_string(dtype.lanes) + " x " +
                                   std::to_string(dtype.bits) + " bits) is not one of ixjit's");
}

}  // namespace

std::optional<DType> find_dtype(DLDataType dtype) {
  const auto bits_of = [](DLDataType each) { return std::bit_cast<std::uint32_t>(each); };
  const auto* found = std::ranges::find(dtypes, bits_of(dtype), bits_of);
  if (found == dtypes.end()) return std::nullopt;
  return static_cast<DType>(found - dtypes.begin());
}

std::int32_t kind_of(const DLDevice& device) {
  std::int32_t kind = 0;
  std::memcpy(&kind, &device.device_type, sizeof kind);
  return kind;
}

Device device_of(std::int32_t kind, std::int32_t index) {
  if (kind == kDLCPU || kind == kDLCUDAHost) return Device::cpu();
  if (kind == kDLCUDA || kind == kDLCUDAManaged) return Device::cuda(index);
  throw Error(ErrorKind::runtime, "it is on a device of DLPack type " + std::to_string(kind) +
                                      ", and ixjit runs on the CPU and CUDA only");
}

TensorType type_of(const DLTensor& tensor) {
  if (tensor.ndim < 0 || (tensor.ndim > 0 && tensor.shape == nullptr)) {
    throw Error(ErrorKind::value, "its DLPack header has no shape");
  }
  const auto rank = static_cast<std::size_t>(tensor.ndim);
  TensorType type{dtype_of(tensor.dtype)};
  type.shape.resize(rank);
  type.strides.resize(tensor.strides != nullptr ? rank : 0);
  // At the usual ranks, a loop is quicker than two calls of memmove.
  for (std::size_t axis = 0; axis < rank; ++axis) {
    type.shape[axis] = tensor.shape[axis];
    if (tensor.strides != nullptr) type.strides[axis] = tensor.strides[axis];
  }
  return type;
}

void* data_of(const DLTensor& tensor) {
  if (tensor.data == nullptr) return nullptr;
  return static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
}

DLDevice describe(Device device) {
  return {device.kind == Device::Kind::cpu ? kDLCPU : kDLCUDA, device.index};
}

DLTensor describe(TensorType& type, Device device, void* data) {
  type.strides = strides_of(type);
  return {.data = data,
          .device = describe(device),
          .ndim = static_cast<std::int32_t>(type.shape.size()),
          .dtype = dtypes[static_cast<std::size_t>(type.dtype)],
          .shape = type.shape.data(),
          .strides = type.strides.data(),
          .byte_offset = 0};
}

}  // namespace ixjit::dlpack
