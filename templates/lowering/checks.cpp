#include "templates/lowering/checks.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "base/overloaded.hpp"
#include "base/tensor_type.hpp"
#include "codegen/ir/loops.hpp"
#include "templates/core/trace.hpp"

namespace ixjit {
namespace {

const IndexCheck& check_at(std::span<const IndexCheck> checks, std::int64_t position) {
  const auto after = std::ranges::upper_bound(
      checks, position, {}, [](const IndexCheck& check) { return check.first_position.hint(); });
  ensure(after != checks.begin(), "a position that no check has");
  return *std::prev(after);
}

}  // namespace

CheckList::CheckList(std::span<const Node* const> nodes, const Fates& fates, Program& program)
    : program_(program) {
  std::int64_t next = 0;
  for (const Node* node : nodes) {
    const auto* checked = std::get_if<Checked>(&node->rule);
    if (checked == nullptr || is_empty(node->shape)) continue;
    const Expr& index = node->operands[0];
    const Dims& shape = fates[*node].varying;
    numbers_[node] = program.checks.size();
    program.checks.push_back({next,
                              checked->operation,
                              Trace::current().name_of(index).value_or(""),
                              {index.dtype(), shape},
                              checked->axis,
                              checked->extents.pinned()});
    const std::optional<std::int64_t> end = checked_add(next, element_count(shape));
    if (!end) fail(ErrorKind::value, "{}: the indices number 2^63 or more", checked->operation);
    next = *end;
  }
}

Term CheckList::position(Graph& graph, const Node& check, const Coordinates& at) const {
  const IndexCheck& listed = program_.checks[numbers_.at(&check)];
  return offset_of(graph, broadcast_strides(listed.type.shape.pinned()), at) +
         std::int64_t{listed.first_position};
}

bool CheckList::is_covered(const Node& check, const Coverage& coverage) const {
  const IndexCheck& listed = program_.checks[numbers_.at(&check)];
  return coverage.includes(listed.first_position, element_count(listed.type.shape));
}

Coverage::Coverage(const Transfer& transfer, std::span<const IndexCheck> checks) : checks_(checks) {
  std::vector<Number> extents;
  std::visit(Overloaded{
                 [&](const Move& move) {
                   for (const Nest& nest : move.nests) add(nest, extents);
                 },
                 [&](const Scatter& scatter) {
                   // A schedule may skip the value of an update that is masked or overwritten.
                   Code code = scatter.code;
                   std::vector<Ref> sure;
                   for (const auto& coordinate : scatter.coordinates) sure.push_back(coordinate.at);
                   if (scatter.guard != no_ref) sure.clear();
                   if (!scatter.checks_first) code = needed_by(code, sure);
                   for (const Scatter::Loop& loop : scatter.loops) extents.push_back(loop.extent);
                   add(code, extents);
                 },
                 [&](const Count& count) { add(count.code, count.extents); },
                 [](const Compact&) {},
             },
             transfer);

  std::sort(intervals_.begin(), intervals_.end());
  std::vector<std::pair<std::int64_t, std::int64_t>> joined;
  for (const auto& [begin, end] : intervals_) {
    if (joined.empty() || begin > joined.back().second) joined.emplace_back(begin, end);
    joined.back().second = std::max(joined.back().second, end);
  }
  intervals_ = std::move(joined);
}

void Coverage::add(const Nest& nest, std::vector<Number>& extents) {
  extents.push_back(nest.extent);
  for (const Statement& statement : nest.statements) add(statement.code, extents);
  for (const Nest& inner : nest.inner) add(inner, extents);
  extents.pop_back();
}

void Coverage::add(const Code& code, const std::vector<Number>& extents) {
  for (const Instruction& check : code) {
    if (check.op != Op::check) continue;
    const Instruction& position = code[check.operands[1]];
    if (position.op != Op::sum || !position.addends.empty()) continue;

    const IndexCheck& whole = check_at(checks_, position.offset);
    const std::int64_t columns = std::ssize(whole.extents);
    const std::int64_t rows = element_count(whole.type.shape) / columns;
    const std::int64_t flat = position.offset - whole.first_position;
    std::int64_t first = whole.first_position + flat % columns * rows + flat / columns;
    std::vector<std::pair<std::int64_t, std::int64_t>> strides_and_reaches;
    for (std::size_t depth = 0; depth < extents.size(); ++depth) {
      const std::int64_t stride = position.strides[depth] / columns;
      const std::int64_t reach = stride * (extents[depth] - 1);
      first += std::min<std::int64_t>(reach, 0);
      strides_and_reaches.emplace_back(std::abs(stride), std::abs(reach));
    }
    std::sort(strides_and_reaches.begin(), strides_and_reaches.end());
    std::int64_t length = 1;
    bool has_gaps = false;
    for (const auto& [stride, reach] : strides_and_reaches) {
      has_gaps = has_gaps || stride > length;
      length += reach;
    }
    if (!has_gaps) intervals_.emplace_back(first, first + length);
  }
}

bool Coverage::includes(std::int64_t first, std::int64_t count) const {
  const auto reaching = std::ranges::lower_bound(intervals_, first + count, {},
                                                 [](const auto& span) { return span.second; });
  return reaching != intervals_.end() && reaching->first <= first;
}

std::string describe_bad_index(const std::vector<IndexCheck>& checks, std::int64_t position,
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
  return fmt::format("{}: index {}{} is out of range for axis {} of extent {}; {} would allow it",
                     check.operation,
                     is_signed(check.type.dtype) ? std::to_string(static_cast<std::int64_t>(value))
                                                 : std::to_string(value),
                     place, check.axis + column, extent,
                     extent == 0 ? "only mode='skip'" : "mode='clip' or 'skip'");
}

}  // namespace ixjit
