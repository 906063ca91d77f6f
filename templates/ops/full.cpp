// Tensors from nothing.

#include "base/fail.hpp"
#include "templates/core/constant.hpp"
#include "templates/core/number.hpp"
#include "templates/core/remap.hpp"
#include "templates/core/setting.hpp"

namespace ixjit {

Expr full(const Setting& shape, const Operand& value, DType dtype) {
  const Shape extents = SettingReader("full", "shape", shape).shape();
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
  Size length = count.value_or(unknown);
  if (!is_untold_extent(count) && length < 0) length = 0;
  // This refuses an integer dtype that is too narrow.
  to_bits("arange", integer_scalar(greatest(length, 1) - 1), dtype);

  auto element = [dtype](Reader& in, const Coordinates& at) {
    return dtype == DType::i64 ? at[0] : in.graph().cast(at[0], dtype);
  };
  return make({"arange", dtype, {length}, {}, Mapped{element}});
}

}  // namespace ixjit
