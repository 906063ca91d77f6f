#include "templates/core/setting.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/fail.hpp"
#include "base/limits.hpp"
#include "templates/core/constant.hpp"
#include "templates/core/number.hpp"
#include "templates/core/shape.hpp"
#include "templates/core/trace.hpp"

namespace ixjit {
namespace {

/// The deepest setting is `pad`'s list of pairs.
constexpr std::size_t max_setting_rank = 2;

bool may_have_one_element(const Shape& shape) {
  return std::ranges::all_of(shape, [](Size extent) { return agree(extent, 1); });
}

}  // namespace

bool is_untold_extent(MaybeInteger value) {
  return !value || (value->is(unknown) && Trace::current().has_unknowns());
}

bool are_told(const std::vector<MaybeInteger>& values) {
  return std::ranges::all_of(values, [](MaybeInteger value) { return value.has_value(); });
}

SettingReader::Array SettingReader::read(const Argument& argument, std::size_t depth) const {
  if (argument.kind() == Argument::Kind::tensor) {
    const Expr& tensor = argument.tensor();
    return read_tensor(tensor, depth > 0 && may_have_one_element(shape_of(tensor)));
  }
  if (argument.is_sequence() && depth < max_setting_rank) return read_list(argument.items(), depth);

  if (argument.kind() != Argument::Kind::number || !is_integral(argument.number())) {
    fail(ErrorKind::type, "{}: {} takes integers, not {}", operation_, name_, describe(argument));
  }
  if (!clamps_ && !integer_in(argument.number())) {
    fail(ErrorKind::value, "{}: {} holds {}, which does not fit in 63 bits", operation_, name_,
         describe(argument));
  }
  return {{}, {saturated_i64(argument.number())}};
}

SettingReader::Array SettingReader::read_list(const std::vector<Argument>& items,
                                              std::size_t depth) const {
  Array list;
  for (const Argument& item : items) {
    const Array row = read(item, depth + 1);
    if (&item == &items.front()) list.shape = row.shape;
    if (row.shape != list.shape) {
      fail(ErrorKind::value, "{}: the items of {} differ in length", operation_, name_);
    }
    list.values.insert(list.values.end(), row.values.begin(), row.values.end());
  }
  list.shape = spliced(list.shape, 0, 0, {std::ssize(items)});
  return list;
}

SettingReader::Array SettingReader::read_tensor(const Expr& tensor, bool as_one) const {
  if (!is_integer(tensor.dtype())) {
    fail(ErrorKind::type, "{}: {} is {}, but takes integers", operation_, name_, type_name(tensor));
  }
  Trace& trace = Trace::current();
  if (!trace.owns(tensor)) {
    fail(ErrorKind::value, "{}: {} was traced in another function; pass it in instead", operation_,
         name_);
  }
  Array array{as_one ? Shape{} : shape_of(tensor), {}};
  if (!is_known(array.shape)) {
    fail(ErrorKind::value, "{}: {} is {}, but infer needs to know how many integers it holds",
         operation_, name_, type_name(tensor));
  }
  const auto count = static_cast<std::size_t>(element_count(array.shape));
  if (count > max_operands) {
    fail(ErrorKind::value, "{}: {} is {}; the limit is {} integers", operation_, name_,
         type_name(tensor), max_operands);
  }
  array.values.resize(count);
  if (count == 0) return array;
  if (const auto values = trace.read(tensor)) array.values.assign(values->begin(), values->end());

  for (MaybeInteger& value : array.values) {
    if (tensor.dtype() != DType::u64 || !value || *value >= 0) continue;
    if (!clamps_) {
      fail(ErrorKind::value, "{}: {} holds {}, which does not fit in 63 bits", operation_, name_,
           static_cast<std::uint64_t>(value->hint()));
    }
    value = std::numeric_limits<std::int64_t>::max();
  }
  return array;
}

SettingReader::Array SettingReader::array() const { return read(setting_, 0); }

MaybeInteger SettingReader::integer() const {
  if (setting_.kind() == Argument::Kind::tensor &&
      may_have_one_element(shape_of(setting_.tensor()))) {
    return read_tensor(setting_.tensor(), true).values.front();
  }
  const Array all = array();
  if (all.values.size() != 1) {
    fail(ErrorKind::value, "{}: {} is one integer, not {}", operation_, name_, describe(setting_));
  }
  return all.values.front();
}

std::vector<MaybeInteger> SettingReader::integers() const {
  Array all = array();
  if (all.shape.size() > 1) {
    fail(ErrorKind::value, "{}: {} is a flat list of integers, but has the shape {}", operation_,
         name_, to_string(all.shape));
  }
  return std::move(all.values);
}

Size SettingReader::to_extent(MaybeInteger value) const {
  if (value && *value < 0 && !is_untold_extent(value)) {
    fail(ErrorKind::value, "{}: {} holds {}, but cannot be negative", operation_, name_, *value);
  }
  return value.value_or(unknown);
}

Size SettingReader::extent() const { return to_extent(integer()); }

Shape SettingReader::shape() const {
  Shape extents;
  for (const MaybeInteger value : integers()) extents.push_back(to_extent(value));
  if (extents.size() > max_rank) {
    fail(ErrorKind::value, "{}: {} has {} entries; the limit on rank is {}", operation_, name_,
         extents.size(), max_rank);
  }
  return extents;
}

std::optional<std::size_t> SettingReader::to_axis(MaybeInteger value, std::size_t rank) const {
  if (!value && rank == 0) fail(ErrorKind::value, "{}: rank 0 has no axis", operation_);
  if (!value) return rank == 1 ? std::optional<std::size_t>(0) : std::nullopt;
  const auto count = static_cast<std::int64_t>(rank);
  const std::int64_t axis = *value;
  if (axis < -count || axis >= count) {
    fail(ErrorKind::value, "{}: axis {}{} is out of range for rank {}", operation_, axis,
         name_ == "axis" ? "" : fmt::format(" in {}", name_), rank);
  }
  return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
}

std::optional<std::size_t> SettingReader::axis(std::size_t rank) const {
  return to_axis(integer(), rank);
}

std::optional<std::vector<std::size_t>> SettingReader::axes(std::size_t rank) const {
  const std::vector<MaybeInteger> values = integers();
  std::vector<std::size_t> told;
  for (const MaybeInteger value : values) {
    if (const std::optional<std::size_t> one = to_axis(value, rank)) told.push_back(*one);
  }
  if (told.size() != values.size()) return std::nullopt;
  return told;
}

std::optional<std::vector<std::size_t>> SettingReader::distinct_axes(std::size_t rank) const {
  std::optional<std::vector<std::size_t>> told = axes(rank);
  if (!told) return told;
  std::vector<bool> seen(rank);
  for (const std::size_t one : *told) {
    if (seen[one]) fail(ErrorKind::value, "{}: axis {} is repeated in {}", operation_, one, name_);
    seen[one] = true;
  }
  return told;
}

std::vector<std::size_t> first_axes(std::size_t count) {
  std::vector<std::size_t> axes(count);
  std::iota(axes.begin(), axes.end(), std::size_t{0});
  return axes;
}

}  // namespace ixjit
