// Tensors from nothing.

#include <algorithm>

#include "base/fail.hpp"
#include "templates/core/constant.hpp"
#include "templates/core/number.hpp"
#include "templates/core/remap.hpp"
#include "templates/core/setting.hpp"

namespace ixjit {

Expr full(const Setting& shape, const Operand& value, DType dtype) {
  const Dims extents = SettingReader("full", "shape", shape).shape();
  if (const auto* number = std::get_if<Scalar>(&value.value)) {
    return uniform(dtype, extents, to_bits("full", *number, dtype));
  }
  return expand(fill_like("full", "value", value, dtype), extents);
}

Expr arange(const Setting& n, DType dtype) {
  if (is_float8(dtype)) {
    fail(ErrorKind::type, "arange: {} can only be moved, not counted in", name_of(dtype));
  }
  const MaybeInteger count = SettingReader("arange", "n", n).integer();
  const std::int64_t length =
      is_untold_extent(count) ? unknown : std::max<std::int64_t>(count.value_or(0), 0);
  // This refuses an integer dtype that is too narrow.
  if (length > 0) to_bits("arange", length - 1, dtype);

  auto element = [dtype](Reader& in, const Coordinates& at) {
    return dtype == DType::i64 ? at[0] : in.graph().cast(at[0], dtype);
  };
  return make({"arange", dtype, {length}, {}, Mapped{element}});
}

}  // namespace ixjit
