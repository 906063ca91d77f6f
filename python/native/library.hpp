#pragma once

// What the warm call knows of each array library, copied once from its adapter in `_libraries`.

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "dlpack_abi.hpp"
#include "package.hpp"
#include "torch_reader.hpp"

namespace ixjit::python {

/// Each lives as long as the process. `_libraries/base.py` says what the fields mean.
struct Library {
  /// How its tensors are read.
  enum class Route : std::uint8_t {
    array,   ///< NumPy's C API
    buffer,  ///< the buffer protocol
    dlpack,  ///< `exchange` if there is one, else the adapter's `export`
    traced,  ///< not at all: it stands for a tensor inside a trace
    type,    ///< not at all: it stands for a tensor in `plan` and `infer`
  };

  Route route = Route::dlpack;
  nb::handle adapter;
  const dl::ExchangeApi* exchange = nullptr;
  bool integers_first = false;
  bool byte_masks = false;
  bool writable = true;
  bool allocates = false;
  bool lends_threads = false;
  bool records_apart = false;

  // Null where the library has none.
  nb::handle telling_attribute;
  nb::handle gradient_attribute;
  nb::handle gradient_value;
  nb::handle grad_enabled;
  nb::handle note_writes;
  std::vector<nb::handle> lazy_bits;
  std::vector<std::pair<nb::handle, nb::handle>> transform_signs;
  std::optional<TorchReader> torch_reader;  ///< a quicker way to the same answers

  /// Calls a method of the adapter.
  template <class... Arguments>
  nb::object ask(const char* method, const Arguments&... arguments) const {
    return call_hook(nb::getattr(adapter, method), nb::make_tuple(arguments...));
  }

  // What DLPack would lose of a tensor.
  bool needs_gradient(nb::handle tensor) const;
  bool is_lazy(nb::handle tensor) const;
  bool is_transforming() const;
};

const Library& numpy_library();

/// The library that `object` is a tensor of; null if it is none. A tensor of a kind that cannot be
/// taken is a type error.
const Library* library_of(nb::handle object);

}  // namespace ixjit::python
