#pragma once

// What Sizes are taken to be when work is priced. It depends on which numbers vary and on the
// guards, never on this call, so the same kernels are chosen whatever the traffic.

#include "sizes/shape.hpp"

namespace ixjit {

/// `size - origin`, exactly if both are fixed. It leaves no guard.
double nominal(Size size, Size origin = 0);

/// The elements of that shape.
double nominal_count(const Shape& shape);

}  // namespace ixjit
