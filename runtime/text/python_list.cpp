#include "runtime/text/python_list.hpp"

#include <algorithm>
#include <ixjit/internal/expressions.hpp>
#include <limits>
#include <optional>

#include "base/fail.hpp"
#include "base/limits.hpp"

namespace ixjit::text {
namespace {

/// A few times what the longest text could spell out.
constexpr std::int64_t max_items_copied = 2 * max_text_bytes;

/// An integer, clamped to a size past that of any list.
std::optional<std::int64_t> list_integer(const Argument& argument) {
  if (argument.kind() != Argument::Kind::number) return std::nullopt;
  constexpr std::int64_t far = std::numeric_limits<std::int32_t>::max();
  const auto value = pinned(argument.number()).value;
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? 1 : 0;
  if (const auto* integer = std::get_if<std::int64_t>(&value)) {
    return std::clamp(*integer, -far, far);
  }
  if (const auto* huge = std::get_if<Scalar::Huge>(&value)) return huge->nearest < 0 ? -far : far;
  return std::holds_alternative<std::uint64_t>(value) ? std::optional(far) : std::nullopt;
}

std::int64_t list_bound(const Argument& argument) {
  if (const std::optional<std::int64_t> value = list_integer(argument)) return *value;
  fail(ErrorKind::type, "a list or a shape is indexed by constant integers and slices of them");
}

std::int64_t nested_size(const Argument& argument) {
  if (argument.kind() == Argument::Kind::string) return 1 + std::ssize(argument.string());
  if (!argument.is_sequence() && argument.kind() != Argument::Kind::slice) return 1;
  std::int64_t size = 1;
  for (const Argument& item : argument.items()) size += nested_size(item);
  return size;
}

Argument same_kind_as(const Argument& list, std::vector<Argument> items) {
  return list.kind() == Argument::Kind::list ? Argument::list(std::move(items))
                                             : Argument::tuple(std::move(items));
}

}  // namespace

void PythonLists::charge(std::int64_t items) {
  items_copied_ += items;
  if (items_copied_ <= max_items_copied) return;
  fail(ErrorKind::value, "the lists that the text computes are past the limit of {} items in all",
       max_items_copied);
}

Argument PythonLists::subscript(const Argument& list, const Argument& key) {
  charge(nested_size(list));
  const std::vector<Argument>& items = list.items();
  const std::int64_t size = std::ssize(items);
  if (key.kind() != Argument::Kind::slice) {
    const std::int64_t index = list_bound(key);
    if (index < -size || index >= size) {
      fail(ErrorKind::index, "index {} is out of range for a list or shape of {} items", index,
           size);
    }
    return items[static_cast<std::size_t>(index < 0 ? index + size : index)];
  }

  const std::vector<Argument>& bounds = key.items();
  const std::int64_t step = bounds[2].kind() == Argument::Kind::none ? 1 : list_bound(bounds[2]);
  if (step == 0) fail(ErrorKind::value, "a slice's step cannot be 0");
  const std::int64_t low = step < 0 ? -1 : 0;
  const std::int64_t high = low + size;
  const auto place = [&](const Argument& bound, std::int64_t otherwise) {
    if (bound.kind() == Argument::Kind::none) return otherwise;
    const std::int64_t value = list_bound(bound);
    return std::clamp(value < 0 ? value + size : value, low, high);
  };
  const std::int64_t stop = place(bounds[1], step < 0 ? low : high);
  std::vector<Argument> picked;
  for (std::int64_t k = place(bounds[0], step < 0 ? high : low); step < 0 ? k > stop : k < stop;
       k += step) {
    picked.push_back(items[static_cast<std::size_t>(k)]);
  }
  return same_kind_as(list, std::move(picked));
}

Argument PythonLists::combine(std::string_view symbol, const Argument& a, const Argument& b) {
  const Argument& list = a.is_sequence() ? a : b;
  const Argument& other = a.is_sequence() ? b : a;
  const bool joins = symbol == "+" && other.is_sequence();
  const std::optional<std::int64_t> count = symbol == "*" ? list_integer(other) : std::nullopt;
  if (!joins && !count) {
    fail(ErrorKind::type,
         "the operator {} does not apply here: a list is joined to a list by +, "
         "and repeated a constant number of times by *",
         symbol);
  }
  const std::int64_t copies =
      list.items().empty() ? 0 : std::max<std::int64_t>(count.value_or(1), 0);
  charge((nested_size(list) - 1) * copies + nested_size(other));
  std::vector<Argument> items;
  for (std::int64_t k = 0; k < copies; ++k) {
    items.insert(items.end(), list.items().begin(), list.items().end());
  }
  if (joins) items.insert(items.end(), other.items().begin(), other.items().end());
  return same_kind_as(list, std::move(items));
}

}  // namespace ixjit::text
