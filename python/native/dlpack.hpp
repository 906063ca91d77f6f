#pragma once

// Tensors to and from DLPack.

#include <ixjit/tensor.hpp>

#include "dlpack_abi.hpp"
#include "package.hpp"

namespace ixjit::python {

/// A runtime error for a device that is neither the CPU nor CUDA's. Pinned memory is the CPU's.
Device from_dlpack(dl::Device device);
dl::Device to_dlpack(Device device);

/// Borrows the memory that `tensor` describes.
Tensor from_dlpack(const dl::Tensor& tensor, bool writable);

/// Borrows the memory of a capsule, which stays unconsumed and so must outlive the result.
Tensor from_capsule(nb::handle capsule);

/// Shares `tensor`'s memory with whoever takes the capsule.
nb::object to_capsule(const Tensor& tensor, bool versioned);

/// Hands `tensor` to the library that `api` belongs to.
nb::object to_library(const Tensor& tensor, const dl::ExchangeApi& api);

}  // namespace ixjit::python
