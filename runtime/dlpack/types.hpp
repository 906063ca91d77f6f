#pragma once

// Types and devices to and from DLPack's. The Python extension links this too, so it needs nothing
// but the public headers.

#include <cstdint>
#include <dlpack/dlpack.h>
#include <ixjit/tensor.hpp>
#include <optional>

namespace ixjit::dlpack {

/// Its `device_type`, which may lie outside the range of the enum in our header.
std::int32_t kind_of(const DLDevice& device);

/// A runtime error for a device that is neither the CPU nor CUDA's. Pinned memory is the CPU's.
Device device_of(std::int32_t kind, std::int32_t index);
inline Device device_of(const DLDevice& device) {
  return device_of(kind_of(device), device.device_id);
}

/// Nothing if it is not one of ours.
std::optional<DType> find_dtype(DLDataType dtype);

/// Its errors speak of the tensor as "it", for the caller to say which.
TensorType type_of(const DLTensor& tensor);

/// The address of element zero, or null if it has no memory.
void* data_of(const DLTensor& tensor);

DLDevice describe(Device device);

/// The result points into `type`, whose strides this spells out.
DLTensor describe(TensorType& type, Device device, void* data = nullptr);

}  // namespace ixjit::dlpack
