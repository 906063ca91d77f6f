#include <algorithm>

#include "base/fail.hpp"
#include "templates/core/remap.hpp"
#include "templates/core/setting.hpp"
#include "templates/core/shape.hpp"
#include "templates/core/trace.hpp"

namespace ixjit {
namespace {

/// The extent that -1 stands for, beside others whose product is `rest`. None if there is no such.
std::optional<std::int64_t> remaining_extent(const Dims& from, std::int64_t rest) {
  const std::int64_t count = extent_product("reshape", from);
  if (rest == 0) return std::nullopt;
  if (count == unknown || rest == unknown) return unknown;
  return count % rest == 0 ? std::optional(count / rest) : std::nullopt;
}

[[noreturn]] void refuse_reshape(const Expr& x, const std::vector<MaybeInteger>& asked,
                                 std::string_view why) {
  std::string text;
  for (const MaybeInteger extent : asked) {
    text += (text.empty() ? "" : ", ") + (extent ? std::to_string(*extent) : "?");
  }
  fail(ErrorKind::value, "reshape: x is {}, which cannot take the shape [{}]; {}", type_name(x),
       text, why);
}

}  // namespace

Expr reshape(const Expr& x, const Setting& shape) {
  const std::vector<MaybeInteger> asked = SettingReader("reshape", "shape", shape).integers();
  Dims target;
  std::int64_t rest = 1;
  std::vector<std::size_t> open_axes;
  for (const MaybeInteger extent : asked) {
    if (extent && *extent < -1) refuse_reshape(x, asked, "no extent is below -1");
    if (extent == MaybeInteger(-1)) {
      open_axes.push_back(target.size());
    } else {
      rest = extent_product("reshape", rest, extent.value_or(unknown));
    }
    target.push_back(extent.value_or(unknown));
  }

  // Under `infer`, a further -1 is an `unknown` extent that was copied from some shape.
  if (open_axes.size() > 1 && !Trace::current().has_unknowns()) {
    refuse_reshape(x, asked, "only one extent may be -1");
  }
  if (open_axes.size() == 1) {
    const std::optional<std::int64_t> extent = remaining_extent(x.shape(), rest);
    if (!extent) refuse_reshape(x, asked, "no one extent in place of -1 keeps its elements");
    target[open_axes.front()] = *extent;
  } else if (open_axes.empty() && !agree(rest, extent_product("reshape", x.shape()))) {
    refuse_reshape(x, asked, "the number of elements must stay the same");
  }
  return reshaped(x, target);
}

}  // namespace ixjit
