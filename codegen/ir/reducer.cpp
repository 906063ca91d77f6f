#include "codegen/ir/reducer.hpp"

#include <array>
#include <fmt/core.h>

namespace ixjit {

std::string_view name_of(Reduce reduce) {
  constexpr std::array names{"assign", "add", "mul", "mean", "amin", "amax"};
  return names.at(static_cast<std::size_t>(reduce));
}

DType Reducer::total_dtype() const {
  if (dtype == DType::boolean) return DType::u8;
  if (sums_exactly()) return DType::c128;
  return is_half(dtype) && reduce != Reduce::assign ? DType::f32 : dtype;
}

bool Reducer::runs_in_place() const {
  if (reduce == Reduce::assign) return true;
  if (!include_self || reduce == Reduce::mean) return false;
  return !is_half(dtype) || reduce == Reduce::amin || reduce == Reduce::amax;
}

bool Reducer::needs_count() const {
  return !reads_destination() || reduce == Reduce::mean || is_complex(dtype);
}

void Reducer::describe(Spec& spec) const { spec.fix(reduce, include_self, dtype); }

std::string Reducer::to_string() const {
  return fmt::format("{}.{}{}", name_of(reduce), name_of(dtype),
                     include_self ? "" : " without self");
}

}  // namespace ixjit
