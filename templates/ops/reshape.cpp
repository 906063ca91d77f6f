#include <algorithm>

#include "base/fail.hpp"
#include "templates/core/remap.hpp"
#include "templates/core/setting.hpp"
#include "templates/core/shape.hpp"
#include "templates/core/trace.hpp"

namespace ixjit {
namespace {

/// Flattens only within the groups of axes that are split or merged, so that every other
/// coordinate passes through untouched.
Coordinates regrouped(Graph& graph, const Dims& from, const Dims& to, const Coordinates& at) {
  Coordinates source(from.size(), graph.literal(0));
  std::size_t next_to = 0;
  for (std::size_t begin = 0, end = 0; begin < from.size(); begin = end) {
    Term flat = graph.literal(0);
    std::int64_t from_size = from[end++];
    for (std::int64_t to_size = 1; to_size != from_size;) {
      if (to_size > from_size) {
        from_size *= from[end++];
      } else {
        if (to[next_to] != 1) flat = flat * to[next_to] + at[next_to];
        to_size *= to[next_to++];
      }
    }
    for (std::size_t axis = begin; axis < end; ++axis) {
      from_size /= from[axis];
      source[axis] = axis == begin ? flat / from_size : flat / from_size % from[axis];
    }
  }
  return source;
}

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

Expr reshaped(const Expr& x, const Dims& shape) {
  if (x.shape() == shape) return alias(x);
  auto source = [from = x.shape(), shape](Graph& graph, const Coordinates& at) {
    return regrouped(graph, from, shape, at);
  };
  return remap("reshape", x, shape, source,
               linear([from = x.shape()](const Expr& g) { return reshaped(g, from); }));
}

Expr flattened(const Expr& x) { return reshaped(x, {extent_product("reshape", x.shape())}); }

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
