#include "templates/lowering/fuser.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/tensor_type.hpp"
#include "codegen/ir/loops.hpp"
#include "codegen/terms/encoder.hpp"

namespace ixjit {
namespace {

/// Merges a Scatter's loops. The destination's strides ride along as one more sum, and a second
/// one, which only ordered loops move along, keeps those from merging with free ones.
void merge_scatter_loops(Scatter& scatter) {
  Instruction destination;
  Instruction order{.strides = std::vector<Number>(scatter.loops.size())};
  std::vector<Number> extents;
  for (const Scatter::Loop& loop : scatter.loops) {
    extents.push_back(loop.extent);
    destination.strides.push_back(loop.stride);
  }
  std::int64_t step = 1;
  for (std::size_t depth = extents.size(); depth-- > 0; step *= extents[depth]) {
    if (scatter.loops[depth].ordered) order.strides[depth] = step;
  }

  Code& code = scatter.code;
  code.insert(code.end(), {destination, order});
  merge_loops(code, extents);
  scatter.loops.clear();
  for (std::size_t depth = 0; depth < extents.size(); ++depth) {
    scatter.loops.push_back(
        {extents[depth], code[code.size() - 2].strides[depth], code.back().strides[depth] != 0});
  }
  code.resize(code.size() - 2);
}

}  // namespace

class Fuser::Operands final : public Reader {
 public:
  Operands(Fuser& fuser, const Node& node) : fuser_(fuser), node_(node) {}

  Graph& graph() override { return fuser_.graph_; }
  Term read(std::size_t operand, const Coordinates& at) override {
    return fuser_.element(operand_of(node_, operand), at);
  }

 private:
  Fuser& fuser_;
  const Node& node_;
};

Coordinates Fuser::loops_over(const Dims& shape) {
  Coordinates loops;
  for (const std::int64_t extent : shape) loops.push_back(graph_.loop(extent));
  return loops;
}

Term Fuser::offset(const Dims& strides, const Coordinates& at) {
  std::vector<Addend> addends;
  for (std::size_t axis = 0; axis < at.size(); ++axis) addends.push_back({strides[axis], at[axis]});
  return graph_.sum(0, addends);
}

Term Fuser::element(const Node& node, const Coordinates& at) {
  ensure(at.size() == node.shape.size() && !is_empty(node.shape), "a read outside an operand");
  if (const Storage* storage = memory_.find(node)) {
    return graph_.load(node.dtype, storage->pointer, offset(storage->strides, at));
  }
  std::pair<const Node*, std::vector<std::uint32_t>> key{&node, {}};
  for (const Term coordinate : at) key.second.push_back(coordinate.id);
  if (const auto found = computed_.find(key); found != computed_.end()) return found->second;

  if (computed_.size() > most_rules_) throw Overgrown();
  const Term value = compute(node, at);
  ensure(graph_[value].dtype == node.dtype, "a rule that gives the wrong dtype");
  computed_.emplace(std::move(key), value);
  return value;
}

Term Fuser::compute(const Node& node, const Coordinates& at) {
  Operands operands(*this, node);
  if (const auto* mapped = std::get_if<Mapped>(&node.rule)) return mapped->element(operands, at);
  ensure(is<Checked>(node), "a node that should have been stored");
  checks_read_.push_back(&node);
  const Term position = offset(row_major_strides(node.shape), at) + checks_.first_position(node);
  const Dims& extents = std::get<Checked>(node.rule).extents;
  const std::int64_t column = extents.size() == 1 ? 0 : graph_.known(at.back()).value_or(-1);
  ensure(column >= 0, "a check of several columns at once");
  return graph_.check(operands.read(0, at), extents[static_cast<std::size_t>(column)], position);
}

Assignment Fuser::assign(const Node& node, const Storage& destination) {
  const Coordinates loops = loops_over(node.shape);
  return {loops, element(node, loops), offset(destination.strides, loops), destination.pointer};
}

std::vector<Assignment> Fuser::evaluate(const Node& check) {
  const std::int64_t columns = std::ssize(std::get<Checked>(check.rule).extents);
  Coordinates at = loops_over(check.shape);
  std::vector<Assignment> evaluations;
  for (std::int64_t column = 0; column < columns; ++column) {
    if (columns > 1) at.back() = graph_.literal(column);
    const Term value = element(check, at);
    if (graph_[value].op == Op::check) evaluations.push_back({at, value});
  }
  return evaluations;
}

Transfer Fuser::scatter(const Node& node, const Storage& destination, bool deterministic) {
  const auto& rule = std::get<Scattered>(node.rule);
  const Coordinates loops = loops_over(rule.extents);
  Operands operands(*this, node);
  const Scattered::Update update = rule.update(operands, loops);

  Scatter scatter{.destination = {destination.pointer},
                  .reduction = {rule.reduce, rule.include_self, rule.unique, deterministic}};
  for (const std::int64_t extent : rule.extents) scatter.loops.push_back({extent, 0, extent > 1});

  Encoder encoder(scatter.code, loops);
  for (std::size_t axis = 0; axis < node.shape.size(); ++axis) {
    const std::int64_t stride = destination.strides[axis];
    const auto [constant, addends] = graph_.linear(update.at[axis]);
    const auto loop = addends.size() == 1 ? std::ranges::find(loops, addends[0].term) : loops.end();
    if (!addends.empty() && loop == loops.end()) {
      scatter.coordinates.push_back({encoder.value(update.at[axis]), node.shape[axis], stride});
      continue;
    }
    scatter.destination.pointer.offset += constant * stride;
    if (addends.empty()) continue;
    Scatter::Loop& free = scatter.loops[static_cast<std::size_t>(loop - loops.begin())];
    free.stride.value += addends[0].factor * stride;
    free.ordered = false;
  }

  const bool is_move = scatter.coordinates.empty() && !update.guard &&
                       (rule.reduce == Reduce::assign || !rule.include_self) &&
                       std::ranges::none_of(scatter.loops, &Scatter::Loop::ordered);
  if (is_move) {
    const Assignment assignment{loops, update.value, offset(destination.strides, update.at),
                                destination.pointer};
    return simplify({&assignment, 1});
  }
  scatter.guard = encoder.value(update.guard);
  scatter.value = encoder.value(update.value);
  merge_scatter_loops(scatter);
  return scatter;
}

Count Fuser::count(const Node& node, const Storage& table) {
  const Node& mask = operand_of(node, 0);
  const Coordinates loops = loops_over(mask.shape);
  Count count{.extents = {mask.shape.begin(), mask.shape.end()}, .table = {table.pointer}};
  count.flag = Encoder(count.code, loops).value(element(mask, loops));
  merge_loops(count.code, count.extents);
  return count;
}

Compact Fuser::compact(std::span<const std::pair<const Node*, Storage>> outputs) {
  const Node& first = *outputs.front().first;
  const Node& mask = operand_of(first, 0);
  const Coordinates loops = loops_over(mask.shape);
  const Storage* table = memory_.find(operand_of(first, 1));
  ensure(table != nullptr, "a mask that was not counted");

  Compact compact{.extents = {mask.shape.begin(), mask.shape.end()},
                  .table = {table->pointer},
                  .limit = first.shape[0]};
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
