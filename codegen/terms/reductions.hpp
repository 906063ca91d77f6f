#pragma once

// What a reduction means: elements are lifted to totals, which are combined, and then finished.

#include "codegen/ir/reducer.hpp"
#include "codegen/terms/formula.hpp"

namespace ixjit {

/// The total of no elements.
Formula identity_of(const Reducer& reducer);

/// The total of the element `a`.
Formula lift_of(const Reducer& reducer);

/// The total of the earlier total `a` and the later one `b`.
Formula combine_of(const Reducer& reducer);

/// What the float sum `a + b` loses to rounding, or 0 if it is not finite.
Formula rounding_error_of(DType total);

/// The element that the total `a` gives. `b` counts those that went into it: one or more.
Formula finish_of(const Reducer& reducer, DType count);

}  // namespace ixjit
