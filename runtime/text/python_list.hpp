#pragma once

// Python's lists and tuples, for `x.shape[1:] + (2,)` and `split(x, 2)[0]`.

#include <cstdint>
#include <ixjit/expr.hpp>
#include <string_view>

namespace ixjit::text {

/// The list operations of one evaluation. They share a budget, so that short text cannot ask for
/// endless time or memory.
class PythonLists {
 public:
  /// `list[key]`, for an integer or a slice.
  Argument subscript(const Argument& list, const Argument& key);

  /// `list + list`, `list * count` or `count * list`.
  Argument combine(std::string_view symbol, const Argument& a, const Argument& b);

 private:
  void charge(std::int64_t items);

  std::int64_t items_copied_ = 0;
};

}  // namespace ixjit::text
