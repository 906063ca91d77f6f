#pragma once

// Python's lists and tuples, for `x.shape[1:] + (2,)` and `split(x, 2)[0]`.

#include <ixjit/expr.hpp>
#include <string_view>

namespace ixjit::text {

/// `list[key]`, for an integer or a slice.
Argument subscript_list(const Argument& list, const Argument& key);

/// `list + list`, `list * count` or `count * list`.
Argument combine_lists(std::string_view symbol, const Argument& a, const Argument& b);

}  // namespace ixjit::text
