#include "templates/lowering/coverage.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "base/overloaded.hpp"
#include "codegen/ir/loops.hpp"

namespace ixjit {

Coverage::Coverage(const Transfer& transfer, const CheckList& checks) : checks_(checks) {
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
                 [&](const Fold& fold) {
                   if (!fold.has_segments()) add(fold.code, fold.extents);
                 },
                 [&](const Sort& sort) { add(sort.code, {sort.extent}); },
             },
             transfer);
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
    if (position.op == Op::sum && position.addends.empty()) add(position, extents);
  }
}

void Coverage::add(const Instruction& position, const std::vector<Number>& extents) {
  const IndexCheck& whole = checks_.near(position.offset);
  const std::int64_t columns = std::ssize(whole.extents);
  const Size rows = floor_div(element_count(whole.type.shape), columns);
  const Size flat = position.offset - whole.first_position;
  Size begin = floor_mod(flat, columns) * rows + floor_div(flat, columns);

  struct Loop {
    Size stride;
    Size extent;
  };
  std::vector<Loop> loops;
  for (std::size_t depth = 0; depth < extents.size(); ++depth) {
    const std::optional<Size> stride = exact_quotient(position.strides[depth], columns);
    if (!stride) return;
    const bool rises = surely_at_most(0, *stride);
    if (!rises && !surely_at_most(*stride, 0)) return;
    if (!rises) begin += *stride * (extents[depth] - 1);
    loops.push_back({rises ? *stride : -*stride, extents[depth]});
  }

  // A loop that steps by all the length so far multiplies it, rightly even if it has no steps.
  // One that steps by less goes over elements again.
  Size length = 1;
  Size passes = 1;
  while (!loops.empty()) {
    auto loop = std::ranges::find_if(
        loops, [&](const Loop& one) { return surely_equal(one.stride, length); });
    if (loop == loops.end()) {
      loop = std::ranges::find_if(loops, [&](const Loop& one) {
        return one.stride.is(0) || one.extent.is(1) || surely_at_most(one.stride, length);
      });
      if (loop == loops.end()) return;
      if (!surely_less(0, loop->extent)) passes *= loop->extent;
    }
    length += loop->stride * (loop->extent - 1);
    loops.erase(loop);
  }
  stretches_[&whole].push_back({begin, begin + length, passes});
}

bool Coverage::includes(const Node& check) const {
  const IndexCheck* whole = checks_.find(check);
  const auto found = stretches_.find(whole);
  if (found == stretches_.end()) return whole == nullptr;

  // Pieces that read the same elements need only one of them to run.
  std::vector<Stretch> left;
  std::map<std::array<std::pair<std::int64_t, bool>, 2>, std::size_t> places;
  for (const Stretch& stretch : found->second) {
    const auto [place, is_new] =
        places.try_emplace({stretch.begin.identity(), stretch.end.identity()}, left.size());
    if (is_new) left.push_back({stretch.begin, stretch.end, 0});
    left[place->second].passes += stretch.passes;
  }

  // This call's order only saves rounds: each step is proved.
  std::ranges::sort(left, {}, [](const Stretch& one) { return one.begin.hint(); });
  const Size count = element_count(whole->type.shape);
  Size reached = 0;
  const auto extends = [&](const Stretch& stretch) {
    if (!surely_at_most(stretch.begin, reached) || !surely_at_most(reached, stretch.end)) {
      return false;
    }
    if (stretch.passes > 0) reached = stretch.end;
    return true;
  };
  while (!surely_at_most(count, reached)) {
    if (std::erase_if(left, extends) == 0) return false;
  }
  return true;
}

}  // namespace ixjit
