#include "templates/lowering/fuser.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "codegen/ir/loops.hpp"
#include "codegen/terms/encoder.hpp"

namespace ixjit {
namespace {

void merge_free_loops(Fold& fold) {
  const std::size_t first = fold.has_segments() ? 1 : 0;
  for (std::size_t depth = fold.folded(); depth-- > first;) {
    if (!fold.extents[depth].is(1)) {
      const Size inner = fold.extents[depth + 1];
      if (depth + 1 == fold.folded() || !continues(fold.code, depth, inner) ||
          !continues(fold.finish.code, depth, inner)) {
        continue;
      }
      fold.extents[depth + 1] *= fold.extents[depth];
    }
    erase_loop(fold.code, depth);
    erase_loop(fold.finish.code, depth);
    fold.extents.erase(fold.extents.begin() + static_cast<std::ptrdiff_t>(depth));
  }
}

}  // namespace

OperandReader Fuser::reader_for(const Node& node) {
  return {graph_, node,
          [this](const Node& operand, const Coordinates& at) { return element(operand, at); }};
}

Term Fuser::element(const Node& node, const Coordinates& at) {
  ensure(at.size() == node.shape.size(), "a read outside an operand");
  // A guard that came after the rule was made says that this is never used.
  if (is_always_empty(node.shape)) return graph_.constant(node.dtype, {});
  if (&node == folded_) return total_;
  if (const Storage* storage = memory_.find(node)) {
    return graph_.load(node.dtype, storage->pointer, offset_of(graph_, storage->strides, at));
  }
  // Its sketch proved that no select ever chooses this.
  if (!fates_[node].first_read) return graph_.constant(node.dtype, {});

  Term& value = computed_[key_of(node, at)];
  if (!value) value = compute(node, at);
  ensure(graph_[value].dtype == node.dtype, "a rule that gives the wrong dtype");
  return value;
}

Term Fuser::compute(const Node& node, const Coordinates& at) {
  OperandReader operands = reader_for(node);
  if (const auto* mapped = std::get_if<Mapped>(&node.rule)) return mapped->element(operands, at);
  ensure(is<Checked>(node), "a node that should have been stored");
  checks_read_.push_back(&node);
  const Term position = checks_.position(graph_, node, at);
  const Shape& extents = std::get<Checked>(node.rule).extents;
  const std::int64_t column = extents.size() == 1 ? Size(0) : graph_.known(at.back()).value_or(-1);
  ensure(column >= 0, "a check of several columns at once");
  return graph_.check(operands.read(0, at), extents[static_cast<std::size_t>(column)], position);
}

Assignment Fuser::assign(const Node& node, const Storage& destination) {
  const Coordinates loops = loops_over(graph_, node.shape);
  return {loops, element(node, loops), offset_of(graph_, destination.strides, loops),
          destination.pointer};
}

std::vector<Assignment> Fuser::evaluate(const Node& check) {
  const std::int64_t columns = std::ssize(std::get<Checked>(check.rule).extents);
  Coordinates at = loops_over(graph_, fates_[check].distinct);
  std::vector<Assignment> evaluations;
  for (std::int64_t column = 0; column < columns; ++column) {
    if (columns > 1) at.back() = graph_.literal(column);
    const Term value = element(check, at);
    if (graph_[value].op == Op::check) evaluations.push_back({at, value});
  }
  return evaluations;
}

Updates Fuser::updates(const Node& scattered) {
  OperandReader operands = reader_for(scattered);
  return {scattered, loops_over(graph_, std::get<Scattered>(scattered.rule).extents), operands};
}

Fold Fuser::fold(const Node& folded, const Node& outlet, const Storage& destination) {
  const auto& rule = std::get<Folded>(folded.rule);
  const Coordinates loops = loops_over(graph_, rule.extents);
  OperandReader operands = reader_for(folded);
  const Folded::Step step = rule.step(operands, loops);
  Fold fold{.extents = {rule.extents.begin(), rule.extents.end()}, .grouping = rule.grouping};
  Encoder encoder(fold.code, loops);
  fold.begin = encoder.value(step.begin);
  fold.end = encoder.value(step.end);
  fold.if_empty = encoder.value(step.if_empty);
  fold.value = encoder.value(step.value);

  Statement& finish = fold.finish;
  const Instruction nowhere{.strides = std::vector<Number>(loops.size()), .is_address = true};
  append_load(finish.code, folded.dtype, total_of_fold, append(finish.code, nowhere));
  folded_ = &folded;
  total_ = graph_.load(folded.dtype, total_of_fold, graph_.literal(0));
  Encoder finisher(finish.code, loops);
  finisher.preset(total_, Fold::total);
  finish.value = finisher.value(element(outlet, step.at));
  finish.destination.pointer = destination.pointer;
  finish.at =
      finisher.address(offset_of(graph_, destination.strides, step.at), finish.destination.pointer);
  merge_free_loops(fold);
  return fold;
}

Sort Fuser::sort(const Node& node, const Storage& order) {
  const Coordinates loops = loops_over(graph_, node.shape);
  Sort sort{
      .extent = node.shape[0], .keys = std::get<Sorted>(node.rule).keys, .order = {order.pointer}};
  // The keys may be read from a caller's tensor, which may change after it was checked.
  const Term key = graph_.clamp(element(operand_of(node, 0), loops), sort.keys);
  sort.key = Encoder(sort.code, loops).value(key);
  return sort;
}

/// The ranks follow the bits.
static Address ranks_in(const Storage& counted, const Node& mask) {
  Pointer ranks = counted.pointer;
  ranks.offset +=
      ceil_div(element_count(mask.shape), mask_chunk) * words_of_mask_chunk * size_of(DType::i64);
  return {ranks};
}

Count Fuser::count(const Node& node, const Storage& table) {
  const Node& mask = operand_of(node, 0);
  const Coordinates loops = loops_over(graph_, mask.shape);
  Count count{.extents = {mask.shape.begin(), mask.shape.end()},
              .table = ranks_in(table, mask),
              .bits = {table.pointer}};
  count.flag = Encoder(count.code, loops).value(element(mask, loops));
  merge_loops(count.code, count.extents);
  return count;
}

Compact Fuser::compact(std::span<const std::pair<const Node*, Storage>> outputs) {
  const Node& first = *outputs.front().first;
  const Node& mask = operand_of(first, 0);
  const Coordinates loops = loops_over(graph_, mask.shape);
  const Storage* table = memory_.find(operand_of(first, 1));
  ensure(table != nullptr, "a mask that was not counted");

  Compact compact{.extents = {mask.shape.begin(), mask.shape.end()},
                  .table = ranks_in(*table, mask),
                  .limit = first.shape[0],
                  .bits = {table->pointer}};
  Encoder encoder(compact.code, loops);
  compact.flag = encoder.value(element(mask, loops));
  for (const auto& [node, storage] : outputs) {
    const Ref value = encoder.value(element(operand_of(*node, 2), loops));
    compact.outputs.push_back({value, {storage.pointer}});
  }
  merge_loops(compact.code, compact.extents);
  return compact;
}

}  // namespace ixjit
