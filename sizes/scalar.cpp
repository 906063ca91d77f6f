// Scalars that hold Sizes.

#include <bit>
#include <ixjit/internal/expressions.hpp>

namespace ixjit {
inline namespace internal {
namespace {

Scalar plain_scalar(std::int64_t word, bool is_float) {
  return is_float ? Scalar(std::bit_cast<double>(word)) : Scalar(word);
}

Scalar scalar_of(Size word, bool is_float) {
  const std::optional<Size::Place> place = word.place();
  if (!place || !word.varies()) return plain_scalar(word.hint(), is_float);
  return Scalar::Varying{place->tape, place->entry, is_float};
}

Size word_of(Scalar::Varying varying) { return Size(Size::Place{varying.tape, varying.entry}); }

}  // namespace

Scalar integer_scalar(Size value) { return scalar_of(value, /*is_float=*/false); }
Scalar float_scalar(Size bits) { return scalar_of(bits, /*is_float=*/true); }

std::optional<Size> integer_in(const Scalar& number) {
  if (const auto* flag = std::get_if<bool>(&number.value)) return Size(*flag);
  if (const auto* value = std::get_if<std::int64_t>(&number.value)) return Size(*value);
  const auto* varying = std::get_if<Scalar::Varying>(&number.value);
  if (varying == nullptr || varying->is_float) return std::nullopt;
  return word_of(*varying);
}

std::optional<Size> float_bits_in(const Scalar& number) {
  if (const auto* value = std::get_if<double>(&number.value)) {
    return Size(std::bit_cast<std::int64_t>(*value));
  }
  const auto* varying = std::get_if<Scalar::Varying>(&number.value);
  if (varying == nullptr || !varying->is_float) return std::nullopt;
  return word_of(*varying);
}

Scalar pinned(const Scalar& number) {
  const auto* varying = std::get_if<Scalar::Varying>(&number.value);
  return varying == nullptr ? number : plain_scalar(word_of(*varying), varying->is_float);
}

Scalar hint_of(const Scalar& number) {
  const auto* varying = std::get_if<Scalar::Varying>(&number.value);
  return varying == nullptr ? number : plain_scalar(word_of(*varying).hint(), varying->is_float);
}

}  // namespace internal
}  // namespace ixjit
