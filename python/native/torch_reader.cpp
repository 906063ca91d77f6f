#include "torch_reader.hpp"

#include <dlfcn.h>

namespace ixjit::python {

std::optional<TorchReader> TorchReader::find(nb::handle tensor) {
  void* torch = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
  const nb::object address = nb::getattr(tensor, "_cdata", nb::none());
  if (torch == nullptr || !PyLong_Check(address.ptr()) ||
      PyLong_AsVoidPtr(address.ptr()) != *payload_of(tensor)) {
    return std::nullopt;
  }
  // A mangled name spells its parameters, so one that is found has these.
  const auto bind = [&]<class Pointer>(Pointer& function, const char* name) {
    function = reinterpret_cast<Pointer>(dlsym(torch, name));
    return function != nullptr;
  };
  TorchReader reader;
  const bool found = bind(reader.requires_grad_, "_ZNK3c1010TensorImpl13requires_gradEv") &&
                     bind(reader.grad_enabled_, "_ZN3c108GradMode10is_enabledEv") &&
                     bind(reader.is_conj_, "_ZN2at6native7is_conjERKNS_6TensorE") &&
                     bind(reader.is_neg_, "_ZN2at6native6is_negERKNS_6TensorE") &&
                     bind(reader.describe_, "_ZN2at17toDLPackNonOwningERKNS_6TensorEP8DLTensorb");
  return found ? std::optional(reader) : std::nullopt;
}

}  // namespace ixjit::python
