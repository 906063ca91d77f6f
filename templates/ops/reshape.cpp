#include <algorithm>

#include "base/fail.hpp"
#include "templates/core/remap.hpp"
#include "templates/core/setting.hpp"
#include "templates/core/shape.hpp"
#include "templates/core/trace.hpp"

namespace ixjit {
namespace {

/// The extent that -1 stands for, beside others whose product is `rest`. None if there is no such.
std::optional<Size> remaining_extent(const Shape& from, Size rest) {
  const Size count = extent_product("reshape", from);
  if (rest == 0) return std::nullopt;
  if (count.is(unknown) || rest.is(unknown)) return unknown;
  return count % rest == 0 ? std::optional(count / rest) : std::nullopt;
}

[[noreturn]] void refuse_reshape(const Expr& x, const std::vector<MaybeInteger>& asked,
                                 std::string_view why) {
  std::string text;
  for (const MaybeInteger extent : asked) {
    text += (text.empty() ? "" : ", ") + (extent ? std::to_string(extent->hint()) : "?");
  }
  fail(ErrorKind::value, "reshape: x is {}, which cannot take the shape [{}]; {}", type_name(x),
       text, why);
}

/// Fixes the extents that vary and that `other` lacks, if all that `other` has besides is fixed.
/// They can then take only a few values, and the reshape's divisions would not fold otherwise.
Shape settled_by(Shape shape, Shape other) {
  std::vector<Size*> unmatched;
  for (Size& extent : shape) {
    if (!extent.varies()) continue;
    const auto match = std::ranges::find(other, extent.identity(), &Size::identity);
    match == other.end() ? unmatched.push_back(&extent) : void(*match = 1);
  }
  if (unmatched.empty() || std::ranges::any_of(other, &Size::varies) || is_empty(shape))
    return shape;
  for (Size* extent : unmatched) *extent = static_cast<std::int64_t>(*extent);
  return shape;
}

}  // namespace

Expr reshape(const Expr& x, const Setting& shape) {
  const std::vector<MaybeInteger> asked = SettingReader("reshape", "shape", shape).integers();
  Shape target;
  Size rest = 1;
  std::vector<std::size_t> open_axes;
  for (const MaybeInteger extent : asked) {
    const bool is_open = extent && *extent < 0;
    if (is_open && *extent != -1) refuse_reshape(x, asked, "no extent is below -1");
    if (is_open) open_axes.push_back(target.size());
    target.push_back(is_open ? Size(unknown) : extent.value_or(unknown));
    if (!is_open) rest = extent_product("reshape", rest, target.back());
  }

  // Under `infer`, a further -1 is an `unknown` extent that was copied from some shape.
  if (open_axes.size() > 1 && !Trace::current().has_unknowns()) {
    refuse_reshape(x, asked, "only one extent may be -1");
  }
  if (open_axes.size() == 1) {
    const std::optional<Size> extent = remaining_extent(shape_of(x), rest);
    if (!extent) refuse_reshape(x, asked, "no one extent in place of -1 keeps its elements");
    target[open_axes.front()] = *extent;
  } else if (open_axes.empty() && !agree(rest, extent_product("reshape", shape_of(x)))) {
    refuse_reshape(x, asked, "the number of elements must stay the same");
  }
  if (!is_known(target) || !is_known(shape_of(x))) return reshaped(x, target);
  return reshaped(x, settled_by(target, shape_of(x)), settled_by(shape_of(x), target));
}

}  // namespace ixjit
