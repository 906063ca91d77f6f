#include "templates/lowering/sketch.hpp"

#include <algorithm>
#include <array>

#include "templates/lowering/nominal.hpp"
#include "templates/lowering/updates.hpp"

namespace ixjit {

const Coordinates& Sketch::open(const Shape& extents) {
  box_.loops = loops_over(graph_, extents);
  for (std::size_t depth = 0; depth < extents.size(); ++depth) {
    box_.steps.push_back(std::max(nominal(extents[depth]), 1.0));
    if (box_.steps.back() > 1) box_.inner = loop_bit(depth);
  }
  totals_.cuts.resize(extents.size());
  return box_.loops;
}

void Sketch::copy(const Node& node) {
  const Term value = read(node, open(node.shape), 0);
  box_.splittable = ~LoopSet{0};
  box_.has_periods = true;
  totals_.price.always = price_of_stores(box_, size_of(node.dtype));
  adopt({&value, 1}, {}, 0);
}

void Sketch::scan(const Node& node) {
  const Coordinates& loops = open(operand_of(node, 0).shape);
  std::vector<Term> values{read(operand_of(node, 0), loops, 1)};
  if (is<Compacted>(node)) {
    values.push_back(read(operand_of(node, 1), {graph_.literal(0)}, 1));
    values.push_back(read(operand_of(node, 2), loops, 1));
  }
  adopt(values, {}, 0);
}

void Sketch::fold(const Node& node) {
  const auto& rule = std::get<Folded>(node.rule);
  // With one way, vectors run along the last free loop.
  const bool has_row = rule.grouping.ways == 1 && rule.extents.size() > (rule.has_segments ? 2 : 1);
  const auto exchanged = [has_row](auto loops) {
    if (has_row) std::swap(loops[loops.size() - 2], loops[loops.size() - 1]);
    return loops;
  };
  const Coordinates loops = exchanged(open(exchanged(rule.extents)));
  if (rule.has_segments) box_.steps.front() = 1;
  OperandReader operands(graph_, node, [this](const Node& operand, const Coordinates& at) {
    return read(operand, at, 1);
  });
  const Folded::Step step = rule.step(operands, loops);
  adopt(std::array{step.value, step.begin, step.end, step.if_empty}, {}, 0);
}

bool Sketch::scatter(const Node& node) {
  OperandReader operands(graph_, node, [this](const Node& operand, const Coordinates& at) {
    return read(operand, at, 1);
  });
  const Updates updates(node, open(std::get<Scattered>(node.rule).extents), operands);
  box_.has_periods = updates.is_move();
  box_.splittable = updates.cuttable_loops();
  adopt(std::array{updates.value, updates.guard}, {}, 0);
  adopt(updates.at, {.hops = 1}, new_readings_.size());
  if (box_.has_periods) return true;

  price_of_cut_ = price_of_scatter_piece(box_);
  const auto is_looked_up = [&](Term at) { return (motions_[at.id].uneven & box_.inner) != 0; };
  if ((updates.free_loops() & box_.inner) == 0 || std::ranges::any_of(updates.at, is_looked_up)) {
    ++totals_.price.obstacles;
  }
  return false;
}

Shape Sketch::distinct_shape(const Node& node) {
  const Term value = rule_of(node, open(node.shape), 0);
  catch_up();
  Shape shape = node.shape;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if ((motions_[value.id].loops & loop_bit(axis)) == 0) shape[axis] = 1;
  }
  return shape;
}

Term Sketch::read(const Node& node, const Coordinates& at, int depth) {
  // A rule that was made before its operand was known to be empty still reads it.
  if (is_always_empty(node.shape)) return graph_.constant(node.dtype, {});
  Term& load = loads_[key_of(node, at)];
  if (load) return load;
  const Storage* storage = context_.memory.find(node);
  const Shape strides = storage != nullptr
                            ? storage->strides
                            : broadcast_strides(context_.fates[node].distinct, size_of(node.dtype));
  const Pointer apart{Space::workspace, static_cast<std::uint32_t>(graph_.size())};
  load = graph_.load(node.dtype, apart, offset_of(graph_, strides, at));
  new_readings_.push_back({&node, at, load, depth});
  return load;
}

Term Sketch::rule_of(const Node& node, const Coordinates& at, int depth) {
  OperandReader operands(graph_, node, [this, depth](const Node& operand, const Coordinates& from) {
    return read(operand, from, depth);
  });
  if (const auto* mapped = std::get_if<Mapped>(&node.rule)) {
    return (mapped->priced_as ? mapped->priced_as : mapped->element)(operands, at);
  }
  const Shape& extents = std::get<Checked>(node.rule).extents;
  const Size longest = std::ranges::max(extents, {}, [](Size extent) { return nominal(extent); });
  return graph_.check(operands.read(0, at), longest, graph_.literal(0));
}

void Sketch::fuse(const Reading& reading) {
  const std::size_t first_reading = new_readings_.size();
  const Term value = rule_of(*reading.node, reading.at, reading.depth + 1);
  adopt({&value, 1}, accounts_[reading.load.id].use, first_reading);
  settle(reading.load, -1);
}

void Sketch::catch_up() {
  while (motions_.size() < graph_.size()) {
    const Term term{&graph_, static_cast<std::uint32_t>(motions_.size())};
    motions_.push_back(motion_of(term, box_, motions_));
  }
  accounts_.resize(graph_.size());
}

/// Pays for `values`, and for the readings that came with them.
void Sketch::adopt(std::span<const Term> values, Use use, std::size_t first_reading) {
  catch_up();
  const std::span readings = std::span(new_readings_).subspan(first_reading);
  // The sides of selects that fold share the steps, about as their tensors do.
  const bool are_pieces = values.size() == 1 && graph_[values[0]].op == Op::select &&
                          motions_[graph_[values[0]].operands[0].id].folds;
  double all_bytes = 0;
  for (const Reading& reading : readings) all_bytes += bytes_in(*reading.node);
  for (const Reading& reading : readings) {
    const double bytes = bytes_in(*reading.node);
    accounts_[reading.load.id].use = {use.share * (are_pieces ? bytes / all_bytes : 1), 0, bytes};
  }
  for (const Term value : values) need(value, 1, use);
  // A rule runs even if its value folds away. This also keeps a load that is fused from being
  // settled twice.
  for (const Reading& reading : readings) need(reading.load, 1, use);
}

void Sketch::need(Term term, int change, Use use) {
  if (!term) return;
  Account& account = accounts_[term.id];
  if (change > 0 && graph_[term].op == Op::load) {
    account.use.hops = std::max(account.use.hops, use.hops);
  } else if (change > 0 && account.needs == 0) {
    account.use = use;
  }
  account.needs += change;
  changed_needs_.emplace_back(term.id, change);
  if (account.needs == (change > 0 ? 1 : 0)) settle(term, change);
}

/// Starts or stops paying for a term, and needing its operands.
void Sketch::settle(Term term, int change) {
  const TermData& data = graph_[term];
  Account& account = accounts_[term.id];
  const Motion& motion = motions_[term.id];
  if (change > 0) account.price = price_of_term(term, account.use, box_, motions_);
  totals_.price.add(account.price, change);
  if (motion.cuts > 0) totals_.cuts[motion.cut_loop] += change * motion.cuts * account.use.share;

  Use use = account.use;
  if (data.op == Op::load) ++use.hops;
  for (const Term operand : data.operands) need(operand, change, use);
  for (const Addend& addend : data.addends) need(addend.term, change, use);
}

/// Whether pieces take such short turns that they must share their outer loops.
bool Sketch::interleaves_pieces() const {
  constexpr double least_piece_elements = 32;
  double elements = 1;
  for (std::size_t depth = box_.loops.size(); depth-- > 0;) {
    elements *= box_.steps[depth];
    const double cuts = totals_.cuts[depth];
    if (cuts > 0.5 && elements < (1 + cuts) * least_piece_elements) return true;
  }
  return false;
}

Price Sketch::price() const {
  Price price = totals_.price;
  for (const double cuts : totals_.cuts) {
    price.boxes *= 1 + cuts;
    if (box_.has_periods) price.most_parts = std::max(price.most_parts, 1 + cuts);
  }
  if (!box_.has_periods || interleaves_pieces()) price.always += price.untiled;
  if (box_.has_periods) return price;
  price.always += price_of_cut_ * (price.boxes - 1);
  // What a scatter cannot split is as bad as what a Move cannot.
  if (price.boxes > most_scatter_pieces) price.boxes *= price.boxes;
  return price;
}

std::vector<Sketch::Reading> Sketch::commit() {
  committed_ = totals_;
  changed_needs_.clear();
  return std::exchange(new_readings_, {});
}

void Sketch::undo() {
  totals_ = committed_;
  for (const auto& [id, change] : changed_needs_) accounts_[id].needs -= change;
  changed_needs_.clear();
  for (const Reading& reading : std::exchange(new_readings_, {})) {
    loads_.erase(key_of(*reading.node, reading.at));
  }
}

}  // namespace ixjit
