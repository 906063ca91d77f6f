#pragma once

#include <optional>

#include "dlpack_abi.hpp"
#include "package.hpp"

namespace ixjit::python {

/// What a call must know of a PyTorch tensor, asked of PyTorch's C++. Its Python bindings give up
/// and take the GIL to answer, and so cost four times what its own `cat` spends on a tensor.
class TorchReader {
 public:
  /// None if this PyTorch lacks the functions, or lays out `tensor` in another way.
  static std::optional<TorchReader> find(nb::handle tensor);

  bool needs_gradient(nb::handle tensor) const {
    return requires_grad_(*payload_of(tensor)) && grad_enabled_();
  }

  bool is_lazy(nb::handle tensor) const {
    return is_conj_(payload_of(tensor)) || is_neg_(payload_of(tensor));
  }

  /// False if PyTorch refuses. Its bindings then say why.
  bool describe(nb::handle tensor, DLTensor& described) const try {
    describe_(payload_of(tensor), &described, /*read_only=*/false);
    return true;
  } catch (const std::exception&) {
    return false;
  }

 private:
  /// An `at::Tensor`, which is one pointer to a `TensorImpl`.
  using Payload = const void*;

  static const Payload* payload_of(nb::handle tensor) {
    return reinterpret_cast<const Payload*>(tensor.ptr() + 1);
  }

  bool (*requires_grad_)(Payload) = nullptr;
  bool (*grad_enabled_)() = nullptr;
  bool (*is_conj_)(const Payload*) = nullptr;
  bool (*is_neg_)(const Payload*) = nullptr;
  void (*describe_)(const Payload*, DLTensor*, bool read_only) = nullptr;
};

}  // namespace ixjit::python
