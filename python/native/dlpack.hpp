#pragma once

// Tensors to and from DLPack.

#include <ixjit/internal/calls.hpp>
#include <ixjit/tensor.hpp>

#include "dlpack_abi.hpp"
#include "package.hpp"
#include "runtime/dlpack/types.hpp"

namespace ixjit::python {

/// Borrows the memory that `tensor` describes.
Tensor from_dlpack(const DLTensor& tensor, bool writable);

/// Describes it in place. False if it is not on the CPU, or at all unusual.
bool describe_header(const DLTensor& tensor, BareTensor& described);

/// Borrows the memory of a capsule, which stays unconsumed and so must outlive the result.
Tensor from_capsule(nb::handle capsule);

/// Shares `tensor`'s memory with whoever takes the capsule.
nb::object to_capsule(const Tensor& tensor, bool versioned);

/// Memory of the library that `api` belongs to, or null if it has none to give.
std::shared_ptr<void> borrow_memory(std::size_t bytes, Device device, const dl::ExchangeApi& api);

/// Hands `tensor` to the library that `api` belongs to.
nb::object to_library(const Tensor& tensor, const dl::ExchangeApi& api);

}  // namespace ixjit::python
