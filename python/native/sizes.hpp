#pragma once

#include <ixjit/internal/size.hpp>
#include <ixjit/scalar.hpp>
#include <memory>
#include <optional>

#include "package.hpp"
#include "transcript.hpp"

namespace ixjit::python {

/// `_native.Size`, around which a changing number is built.
struct TracedSize {
  Size size;
  bool is_float;                         ///< it then holds a double's bits
  std::weak_ptr<Transcript> transcript;  ///< of the trace that it is good in
};

/// Nothing unless it is a changing number. One that has outlived its trace is plain.
std::optional<Scalar> changing_scalar(nb::handle object);

}  // namespace ixjit::python
