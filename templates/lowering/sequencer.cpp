#include "templates/lowering/sequencer.hpp"

#include <algorithm>
#include <fmt/core.h>

#include "base/tensor_type.hpp"
#include "codegen/terms/walks.hpp"

namespace ixjit {
namespace {

constexpr std::string_view overwritten = "a result overwrites what it reads";
constexpr std::string_view written_first = "only writing all of it tells what each element is";

std::string storing(const Node& node, std::string_view why) {
  return fmt::format("stores {}: {}", describe(node), why);
}

/// As a double, so that sums of them cannot overflow.
double bytes_in(const Node& node) {
  return static_cast<double>(element_count(node.shape) * size_of(node.dtype));
}

bool loads_own_element(const Assignment& assignment, Term term) {
  const TermData& load = (*term.graph)[term];
  return load.op == Op::load && load.pointer == assignment.destination &&
         load.operands[0] == assignment.at;
}

/// Whether it leaves some elements as they are, as a masked update does in place.
bool is_masked_update(const Assignment& assignment) {
  const Graph& graph = *assignment.value.graph;
  Term kept = assignment.value;
  while (graph[kept].op == Op::select) kept = graph[kept].operands[2];
  return loads_own_element(assignment, kept);
}

}  // namespace

Sequencer::Sequencer(const Traced& traced, std::span<const Node* const> nodes, Fusion fusion)
    : traced_(traced),
      nodes_(nodes),
      cuts_(choose_cuts(nodes, fusion)),
      most_rules_(most_rules(nodes.size(), fusion)),
      memory_(traced, nodes, program_),
      checks_(nodes, program_),
      written_(traced.results.size()) {
  std::unordered_map<const Node*, int> uses;
  for (std::size_t result = 0; result < traced.results.size(); ++result) {
    const Node* node = traced.results[result].node().get();
    // A scatter that is returned twice is made where it is in place.
    if (is<Scattered>(*node) && memory_.is_overlapped(result)) homes_[node] = result;
    homes_.try_emplace(node, result);
    written_[result] = is_empty(node->shape);
    ++uses[node];
  }
  for (const Node* node : nodes) {
    for (const Node* operand : operands_of(*node)) ++uses[operand];
  }
  for (const Node* node : nodes) {
    const Node* base = is<Scattered>(*node) ? &operand_of(*node, 0) : nullptr;
    if (base != nullptr && is<Scattered>(*base) && uses[base] == 1) chained_.insert(base);
  }
  share_homes_with_bases();
}

/// A scatter that the next one updates needs no memory of its own, even if others read it between
/// them. Not if an index comes from it, which could be checked only after the result had changed.
void Sequencer::share_homes_with_bases() {
  const std::vector<const Node*> index_sources = nodes_under(checks_.nodes());
  const NodeSet gives_an_index(index_sources.begin(), index_sources.end());
  for (std::size_t result = 0; result < written_.size(); ++result) {
    const Node* node = traced_.results[result].node().get();
    if (!is<Scattered>(*node) || homes_[node] != result) continue;
    for (node = &operand_of(*node, 0); is<Scattered>(*node); node = &operand_of(*node, 0)) {
      if (gives_an_index.contains(node) || !homes_.try_emplace(node, result).second) break;
      if (!chained_.contains(node)) memory_.reuse(result);
    }
  }
}

Program Sequencer::run() && {
  std::vector<const Node*> roots;
  for (const Expr& result : traced_.results) roots.push_back(result.node().get());
  settle(roots);

  Writes remaining;
  for (std::size_t result = 0; result < roots.size(); ++result) {
    if (!written_[result]) remaining.emplace_back(result, roots[result]);
  }
  write_results(remaining, Caution::others);
  return std::move(program_);
}

bool Sequencer::needs_storage(const Node& node) const {
  if (is<Mapped>(node)) return cuts_.contains(&node);
  return !is<Checked>(node) && !chained_.contains(&node);
}

std::vector<const Node*> Sequencer::unstored_under(std::span<const Node* const> roots) const {
  return nodes_under(roots, [&](const Node& node) {
    return is_empty(node.shape) || memory_.find(node) != nullptr;
  });
}

/// The result that a node may be stored in. Only a scatter may be early to overwrite an input.
std::optional<std::size_t> Sequencer::home_of(const Node& node) const {
  const auto home = homes_.find(&node);
  if (home == homes_.end() || written_[home->second]) return std::nullopt;
  if (memory_.is_overlapped(home->second) && !(is<Scattered>(node) && waiting_.empty())) {
    return std::nullopt;
  }
  const bool must_be_dense = is<Counted>(node) || is<Compacted>(node);
  const bool is_dense = traced_.result_types[home->second] == TensorType{node.dtype, node.shape};
  return is_dense || !must_be_dense ? std::optional(home->second) : std::nullopt;
}

Storage Sequencer::place(const Node& node) {
  const std::optional<std::size_t> home = home_of(node);
  if (!home) return memory_.fresh_workspace(node);
  written_[*home] = traced_.results[*home].node().get() == &node;
  return memory_.result(*home);
}

/// Whether the node is stored where writing that result may change it.
bool Sequencer::lies_in(const Node& node, std::size_t result) const {
  const Storage* storage = memory_.find(node);
  return storage != nullptr && std::ranges::count(memory_.writers_of(storage->pointer), result) > 0;
}

void Sequencer::settle(std::span<const Node* const> roots) {
  for (const Node* node : unstored_under(roots)) {
    if (memory_.find(*node) != nullptr || !needs_storage(*node)) continue;
    store(*node, cuts_.contains(node) ? cuts_.at(node) : "");
  }
}

void Sequencer::store(const Node& node, std::string_view why) {
  const bool is_moving = memory_.find(node) != nullptr;
  if (!is_moving && is<Scattered>(node)) return store_scattered(node);
  if (!is_moving && is<Compacted>(node)) return store_compacted(node);

  Fuser fuser = new_fuser();
  const Storage storage = place(node);
  if (!is_moving && is<Counted>(node)) {
    emit({fuser.count(node, storage), false, "counts a mask, to know where each element goes"},
         fuser, Caution::own);
  } else {
    const Assignment assignment = fuser.assign(node, storage);
    emit({simplify({&assignment, 1}), false, storing(node, why)}, fuser, Caution::own);
  }
  memory_.record(node, storage);
}

void Sequencer::store_compacted(const Node& node) {
  const auto shares_pass = [&](const Node& other) {
    if (!is<Compacted>(other) || other.shape != node.shape || memory_.find(other) != nullptr ||
        &operand_of(other, 0) != &operand_of(node, 0) ||
        &operand_of(other, 1) != &operand_of(node, 1)) {
      return false;
    }
    return std::ranges::none_of(unstored_under(operands_of(other)),
                                [&](const Node* needed) { return needs_storage(*needed); });
  };
  std::vector<std::pair<const Node*, Storage>> outputs;
  for (const Node* other : nodes_) {
    if (shares_pass(*other)) outputs.emplace_back(other, place(*other));
  }
  Fuser fuser = new_fuser();
  const bool is_read = outputs.front().second.pointer.space == Space::workspace;
  emit({fuser.compact(outputs), false,
        is_read ? storing(*outputs.front().first, written_first) : ""},
       fuser, Caution::own);
  for (const auto& [output, storage] : outputs) memory_.record(*output, storage);
}

void Sequencer::store_scattered(const Node& node) {
  std::vector<const Node*> chain{&node};
  while (chained_.contains(&operand_of(*chain.back(), 0))) {
    chain.push_back(&operand_of(*chain.back(), 0));
  }
  std::ranges::reverse(chain);
  const Node& base = operand_of(*chain.front(), 0);

  const std::optional<std::size_t> home = home_of(node);
  const bool overwrites = home && memory_.is_overlapped(*home);
  const Storage storage = place(node);
  if (overwrites) {
    const Storage* start = memory_.find(base);
    const bool is_in_place = start != nullptr && start->pointer == storage.pointer;
    protect_readers(*home, chain);
    if (!is_in_place) write_results({{*home, &base}}, Caution::all);
  } else {
    Fuser fuser = new_fuser();
    const Assignment start = fuser.assign(base, storage);
    emit({simplify({&start, 1}), false,
          home ? fmt::format("starts {} from its first operand", describe(node))
               : storing(node, written_first)},
         fuser, Caution::own);
  }

  for (const Node* link : chain) {
    if (is_empty(std::get<Scattered>(link->rule).extents)) continue;
    Fuser fuser = new_fuser();
    Step step{fuser.scatter(*link, storage, traced_.deterministic)};
    auto* scatter = std::get_if<Scatter>(&step.transfer);
    if (scatter != nullptr) scatter->checks_first = overwrites;
    const Caution in_place = scatter != nullptr ? Caution::others : Caution::all;
    emit(std::move(step), fuser, overwrites ? in_place : Caution::own);
  }
  if (overwrites) waiting_.clear();
  memory_.record(node, storage);
}

/// Stores the values that are yet to be read from the memory that `chain` is about to overwrite.
/// Each is stored where its expression is narrowest: `x[i]` costs its rows, or `x` if that is less.
void Sequencer::protect_readers(std::size_t result, std::span<const Node* const> chain) {
  waiting_.insert(chain.begin(), chain.end());
  const NodeSet links = waiting_;
  std::unordered_map<const Node*, double> at_risk;  // with the fewest bytes that would save it
  for (const Node* node : nodes_) {
    if (links.contains(node) || is_empty(node->shape)) continue;
    if (lies_in(*node, result)) at_risk[node] = bytes_in(*node);
    if (memory_.find(*node) != nullptr) continue;
    for (const Node* operand : operands_of(*node)) {
      if (at_risk.contains(operand)) {
        at_risk[node] = std::min(at_risk[node] + at_risk[operand], bytes_in(*node));
      }
      if (waiting_.contains(operand)) waiting_.insert(node);
    }
  }

  std::vector<const Node*> readers;
  for (std::size_t other = 0; other < written_.size(); ++other) {
    if (!written_[other]) readers.push_back(traced_.results[other].node().get());
  }
  for (const Node* check : checks_.nodes()) {
    if (waiting_.contains(check)) readers.push_back(check);
  }
  for (const Node* link : chain) {
    const std::vector<const Node*> operands = operands_of(*link);
    readers.insert(readers.end(), operands.begin() + 1, operands.end());
  }

  while (!readers.empty()) {
    const Node* node = readers.back();
    readers.pop_back();
    const auto risk = at_risk.extract(node);
    if (!risk) continue;
    if (lies_in(*node, result)) store(*node, overwritten);
    if (memory_.find(*node) != nullptr) continue;
    const std::vector<const Node*> operands = operands_of(*node);
    const bool widens = is<Mapped>(*node) && risk.mapped() < bytes_in(*node);
    if (widens || waiting_.contains(node) || is<Checked>(*node) || is<Scattered>(*node)) {
      readers.insert(readers.end(), operands.begin(), operands.end());
    } else {
      settle(operands);
      if (memory_.find(*node) == nullptr) store(*node, overwritten);
    }
  }
}

/// One Move. A value that reads any of these results, other than at its own element, goes first.
void Sequencer::write_results(const Writes& writes, Caution caution) {
  std::vector<bool> is_target(written_.size());
  for (const auto& [result, node] : writes) is_target[result] = memory_.is_overlapped(result);
  const auto is_hazard = [&](const Assignment& assignment) {
    return std::ranges::any_of(terms_under({&assignment.value, 1}), [&](Term term) {
      const TermData& load = (*term.graph)[term];
      return load.op == Op::load && !loads_own_element(assignment, term) &&
             std::ranges::any_of(memory_.writers_of(load.pointer),
                                 [&](std::size_t writer) { return is_target[writer]; });
    });
  };
  if (std::ranges::count(is_target, true) > 0) {
    for (const auto& [result, node] : writes) {
      Fuser trial = new_fuser();
      if (is_hazard(trial.assign(*node, memory_.result(result)))) store(*node, overwritten);
    }
  }

  Fuser fuser = new_fuser();
  std::vector<Assignment> assignments;
  for (const auto& [result, node] : writes) {
    const Assignment assignment = fuser.assign(*node, memory_.result(result));
    if (loads_own_element(assignment, assignment.value)) continue;
    if (is_masked_update(assignment)) caution = Caution::all;
    assignments.push_back(assignment);
  }
  emit({simplify(assignments)}, fuser, caution);
}

void Sequencer::verify(const Node& check) {
  if (verified_.contains(&check)) return;
  settle(operands_of(check));
  if (!verified_.insert(&check).second) return;
  Fuser fuser = new_fuser();
  const std::vector<Assignment> evaluations = fuser.evaluate(check);
  if (evaluations.empty()) return;
  const auto& operation = std::get<Checked>(check.rule).operation;
  emit({simplify(evaluations), true, fmt::format("checks the index of {}", operation)}, fuser,
       Caution::own);
}

void Sequencer::emit(Step step, const Fuser& fuser, Caution caution) {
  const Coverage coverage(step.transfer, program_.checks);
  std::vector<const Node*> finished;
  for (const Node* check : caution == Caution::own ? fuser.checks_read() : checks_.nodes()) {
    if (caution != Caution::all &&
        coverage.includes(checks_.first_position(*check), element_count(check->shape))) {
      finished.push_back(check);
    } else if (!waiting_.contains(check)) {
      verify(*check);
    }
  }
  verified_.insert(finished.begin(), finished.end());
  const auto* move = std::get_if<Move>(&step.transfer);
  if (move == nullptr || !move->nests.empty()) program_.steps.push_back(std::move(step));
}

}  // namespace ixjit
