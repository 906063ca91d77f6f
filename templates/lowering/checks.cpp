#include "templates/lowering/checks.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "base/tensor_type.hpp"
#include "templates/core/selection.hpp"
#include "templates/core/trace.hpp"

namespace ixjit {
namespace {

/// An index of varying size has this many positions, and as many to spare on either side for the
/// sums of loops that have no steps. So its first position is fixed, and tells it from the others.
constexpr std::int64_t varying_room = std::int64_t{1} << 42;

const IndexCheck& check_at(std::span<const IndexCheck> checks, std::int64_t position) {
  const auto after = std::ranges::upper_bound(
      checks, position, {}, [](const IndexCheck& check) { return check.first_position.hint(); });
  ensure(after != checks.begin(), "a position that no check has");
  return *std::prev(after);
}

Error refusal_of_bound(const IndexCheck& check, std::string_view place, std::int64_t value) {
  const bool is_count = check.meaning == Checked::Meaning::count;
  const std::int64_t most = check.extents[0].hint() - 1;
  std::string fault = is_count ? fmt::format("is {}, more than can be added up", value)
                               : fmt::format("is {}, past the end at {}", value, most);
  if (value == Checked::negative) fault = "is negative";
  if (value == Checked::falling) fault = "is less than the one before it";
  return {
      is_count ? ErrorKind::value : ErrorKind::index,
      fmt::format("{}: the {}{} {}", check.operation, is_count ? "count" : "offset", place, fault)};
}

}  // namespace

CheckList::CheckList(std::span<const Node* const> nodes, const Fates& fates, Program& program)
    : program_(program) {
  std::int64_t next = 0;
  for (const Node* node : nodes) {
    const auto* checked = std::get_if<Checked>(&node->rule);
    if (checked == nullptr || is_always_empty(node->shape)) continue;
    const Expr& index = node->operands[0];
    const Shape& shape = fates[*node].distinct;
    const Size count = element_count(shape);
    const std::int64_t margin = count.varies() && count <= varying_room ? varying_room : 0;
    const std::optional<std::int64_t> end =
        checked_add(next, margin != 0 ? 3 * margin : std::int64_t{count});
    if (!end) fail(ErrorKind::value, "{}: the indices number 2^63 or more", checked->operation);
    numbers_[node] = program.checks.size();
    borders_.push_back(next);
    program.checks.push_back({next + margin,
                              checked->operation,
                              checked->name.value_or(Trace::current().name_of(index).value_or("")),
                              {index.dtype(), shape},
                              checked->axis,
                              checked->extents,
                              checked->meaning});
    next = *end;
  }
}

const IndexCheck* CheckList::find(const Node& check) const {
  const auto number = numbers_.find(&check);
  return number == numbers_.end() ? nullptr : &program_.checks[number->second];
}

const IndexCheck& CheckList::near(Size position) const {
  const auto after = std::upper_bound(borders_.begin() + 1, borders_.end(), position.hint());
  return program_.checks[static_cast<std::size_t>(after - borders_.begin() - 1)];
}

Term CheckList::position(Graph& graph, const Node& check, const Coordinates& at) const {
  const IndexCheck& listed = program_.checks[numbers_.at(&check)];
  return offset_of(graph, broadcast_strides(listed.type.shape), at) + listed.first_position;
}

Error describe_bad_index(const std::vector<IndexCheck>& checks, std::int64_t position,
                         std::uint64_t value) {
  const IndexCheck& check = check_at(checks, position);
  std::int64_t flat = position - check.first_position.hint();
  const std::size_t column = static_cast<std::size_t>(flat) % check.extents.size();
  const std::int64_t extent = check.extents[column].hint();

  std::string place;
  for (const std::int64_t stride : row_major_strides(check.type.shape.hint())) {
    place += fmt::format("{}{}", place.empty() ? "" : ", ", flat / stride);
    flat %= stride;
  }
  if (check.name.empty()) {
    place = place.empty() ? "" : fmt::format(" at position [{}]", place);
  } else {
    place = place.empty() ? " in " + check.name : fmt::format(" at {}[{}]", check.name, place);
  }
  const auto number = static_cast<std::int64_t>(value);
  if (check.meaning != Checked::Meaning::index) return refusal_of_bound(check, place, number);
  // That is also how PyTorch's operators that refuse -1 are written.
  const bool was_negative = number < 0 && !is_signed(check.type.dtype);
  return {ErrorKind::index,
          fmt::format("{}: index {}{} is out of range for axis {} of extent {}{}", check.operation,
                      was_negative ? std::to_string(value) : std::to_string(number), place,
                      check.axis + column, extent,
                      was_negative ? fmt::format("; it is {}, read as unsigned", number)
                                   : advice_on_bad_index(check.operation, extent))};
}

}  // namespace ixjit
