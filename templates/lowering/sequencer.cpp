#include "templates/lowering/sequencer.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <unordered_set>

#include "codegen/terms/walks.hpp"
#include "templates/lowering/coverage.hpp"
#include "templates/lowering/decide.hpp"
#include "templates/lowering/fuser.hpp"

namespace ixjit {
namespace {

std::string storing(const Node& node, std::string_view why) {
  return fmt::format("stores {}: {}", describe(node), why);
}

/// Whether it leaves some elements as they are, as a masked update does in place.
bool is_masked_update(const Assignment& assignment) {
  const Graph& graph = *assignment.value.graph;
  Term kept = assignment.value;
  while (graph[kept].op == Op::select) kept = graph[kept].operands[2];
  return contact_of(assignment, kept) == Contact::own_element;
}

class Sequencer {
 public:
  Sequencer(const Traced& traced, const Fates& fates, const CheckList& checks, Memory& memory,
            Program& program)
      : traced_(traced), fates_(fates), checks_(checks), memory_(memory), program_(program) {
    for (const Fate& fate : fates.all()) {
      if (fate.is_stored) agenda_.push_back({fate.moment, &fate});
      if (fate.last_read > fate.overwritten) {
        agenda_.push_back({{fate.overwritten.turn, Moment::Phase::ahead, fate.turn}, &fate});
      }
      if (is<Checked>(*fate.node) && fate.first_read) deadlines_.push_back({fate.moment, &fate});
    }
    std::ranges::sort(agenda_, {}, &Event::moment);
    std::ranges::sort(deadlines_, {},
                      [](const Event& due) { return std::pair(due.moment, due.fate->turn); });
  }

  void run() {
    while (next_ < agenda_.size()) {
      const auto [moment, fate] = agenda_[next_++];
      now_ = moment;
      if (memory_.find(*fate->node) != nullptr) {
        store(*fate, borrow(*fate, fate->last_read), about_to_be_overwritten);
      } else if (is<Scattered>(*fate->node)) {
        scatter(*fate);
      } else if (fate->fold != nullptr) {
        fold(*fate);
      } else if (is<Sorted>(*fate->node)) {
        sort(*fate);
      } else if (is<Joined>(*fate->node)) {
        join(*fate);
      } else if (is<Compacted>(*fate->node)) {
        compact(*fate);
      } else if (is<Counted>(*fate->node)) {
        count(*fate);
      } else {
        store(*fate, place(*fate), fate->why);
      }
    }
    now_ = finale;
    write_results();
  }

 private:
  struct Event {
    Moment moment;
    const Fate* fate;
  };

  /// A Fuser, whose work is counted.
  struct StepFuser : Fuser {
    explicit StepFuser(Sequencer& in)
        : Fuser(in.fates_, in.memory_, in.checks_), terms_built(in.program_.terms_built) {}
    StepFuser(const StepFuser&) = delete;
    StepFuser& operator=(const StepFuser&) = delete;
    ~StepFuser() { terms_built += graph().size(); }

    std::size_t& terms_built;
  };

  /// Whether a step may make the checks that are due on its way, or must wait for them to pass.
  enum class Checks : std::uint8_t { ride, precede };

  Storage borrow(const Fate& fate, Moment until) {
    return memory_.borrow(*fate.node, fate.node->shape, now_, until);
  }

  Storage place(const Fate& fate) {
    return fate.home ? memory_.result(*fate.home) : borrow(fate, fate.freed);
  }

  void store(const Fate& fate, const Storage& storage, std::string_view why) {
    StepFuser fuser(*this);
    const Assignment assignment = fuser.assign(*fate.node, storage);
    emit({simplify({&assignment, 1}), false, storing(*fate.node, why)});
    memory_.record(*fate.node, storage);
  }

  void join(const Fate& fate) {
    const Node& node = *fate.node;
    const auto& [axis, starts] = std::get<Joined>(node.rule);
    const Storage whole = place(fate);
    StepFuser fuser(*this);
    std::vector<Assignment> pieces;
    for (std::size_t k = 0; k < node.operands.size(); ++k) {
      if (is_always_empty(operand_of(node, k).shape)) continue;
      Storage part = whole;
      part.pointer.offset += starts[k] * whole.strides[axis];
      pieces.push_back(fuser.assign(operand_of(node, k), part));
    }
    emit({simplify(pieces), false,
          fate.home ? "" : storing(node, "its many pieces vary in length")});
    memory_.record(node, whole);
  }

  void fold(const Fate& fate) {
    const Storage storage = place(fate);
    emit({StepFuser(*this).fold(*fate.fold, *fate.node, storage), false,
          fate.home ? "" : storing(*fate.node, fate.why)});
    memory_.record(*fate.node, storage);
  }

  void sort(const Fate& fate) {
    const Storage order = place(fate);
    emit({StepFuser(*this).sort(*fate.node, order), false,
          fate.home ? "" : storing(*fate.node, fate.why)});
    memory_.record(*fate.node, order);
  }

  void count(const Fate& fate) {
    const Storage table = place(fate);
    emit({StepFuser(*this).count(*fate.node, table), false,
          "counts a mask, to know where each element goes"});
    memory_.record(*fate.node, table);
  }

  /// Those that follow it share its pass over the mask, if they can.
  void compact(const Fate& first) {
    const Node& node = *first.node;
    std::vector<std::pair<const Node*, Storage>> outputs{{&node, place(first)}};
    Moment needed = first.first_read.value_or(never);
    for (; next_ < agenda_.size() && agenda_[next_].moment < needed; ++next_) {
      const Fate& fate = *agenda_[next_].fate;
      const Node& other = *fate.node;
      if (!is<Compacted>(other) || !surely_equal(other.shape[0], node.shape[0]) ||
          &operand_of(other, 0) != &operand_of(node, 0) ||
          &operand_of(other, 1) != &operand_of(node, 1)) {
        break;
      }
      outputs.emplace_back(&other, place(fate));
      needed = std::min(needed, fate.first_read.value_or(never));
    }
    now_ = agenda_[next_ - 1].moment;
    emit({StepFuser(*this).compact(outputs), false, first.home ? "" : storing(node, first.why)});
    for (const auto& [output, storage] : outputs) memory_.record(*output, storage);
  }

  void scatter(const Fate& fate) {
    const Node& node = *fate.node;
    const auto bequest = bequests_.extract(&node);
    const Storage storage = bequest ? bequest.mapped() : place(fate);
    const bool is_in_place = fates_.is_in_place(fate);
    const auto write = [&](const Assignment& assignment, std::string purpose) {
      const auto is_written = [&](std::size_t result) { return result == fate.home; };
      const Assignment safe = staged(node, assignment, is_written);
      emit({simplify({&safe, 1}), false, std::move(purpose)},
           is_in_place ? Checks::precede : Checks::ride);
    };

    if (!fate.inherits) {
      write(StepFuser(*this).assign(operand_of(node, 0), storage),
            fate.home ? fmt::format("starts {} from its first operand", describe(node))
                      : storing(node, fate.why));
    }
    now_ = {fate.turn, Moment::Phase::update};
    if (!is_always_empty(std::get<Scattered>(node.rule).extents)) {
      StepFuser fuser(*this);
      const Updates updates = fuser.updates(node);
      if (updates.is_move()) {
        write(updates.as_move(storage), "");
      } else {
        std::vector<Scatter> pieces = updates.as_scatters(storage, traced_.deterministic);
        pieces.front().checks_first = is_in_place;
        for (Scatter& piece : pieces) emit({std::move(piece)});
      }
    }
    verify_due();
    memory_.record(node, storage);
    if (fate.heir != nullptr) bequests_.emplace(fate.heir, storage);
  }

  void write_results() {
    std::vector<bool> is_left(traced_.results.size());
    for (std::size_t result = 0; result < is_left.size(); ++result) {
      const Fate& fate = fates_[*traced_.results[result].node()];
      is_left[result] =
          !is_always_empty(fate.node->shape) && !(fate.is_stored && fate.home == result);
    }
    const auto is_written = [&](std::size_t result) -> bool { return is_left[result]; };

    StepFuser fuser(*this);
    std::vector<Assignment> assignments;
    Checks checks = Checks::ride;
    for (std::size_t result = 0; result < is_left.size(); ++result) {
      if (!is_left[result]) continue;
      const Node& node = *traced_.results[result].node();
      const Assignment whole = fuser.assign(node, memory_.result(result));
      if (contact_of(whole, whole.value) == Contact::own_element) continue;
      if (is_masked_update(whole)) checks = Checks::precede;
      assignments.push_back(traced_.overlaps.empty() ? whole : staged(node, whole, is_written));
    }
    emit({simplify(assignments)}, checks);
  }

  /// If `assignment` reads what its Move writes, other than at its own element, a step stores the
  /// value first. `is_written` names the results that the Move writes.
  Assignment staged(const Node& node, Assignment assignment,
                    const std::function<bool(std::size_t)>& is_written) {
    Graph& graph = *assignment.value.graph;
    const auto is_hazard = [&](Term term) {
      const TermData& load = graph[term];
      if (load.op != Op::load) return false;
      return load.pointer.same_tensor(assignment.destination)
                 ? contact_of(assignment, term) == Contact::any
                 : std::ranges::any_of(memory_.writers_of(load.pointer), is_written);
    };
    if (std::ranges::none_of(terms_under({&assignment.value, 1}), is_hazard)) return assignment;

    Shape shape;
    for (const Term loop : assignment.loops) shape.push_back(steps_of(loop));
    const Storage stage = memory_.borrow(node, shape, now_, now_);
    const Assignment first{assignment.loops, assignment.value,
                           offset_of(graph, stage.strides, assignment.loops), stage.pointer};
    emit({simplify({&first, 1}), false, storing(node, about_to_be_overwritten)});
    assignment.value = graph.load(node.dtype, stage.pointer, first.at);
    return assignment;
  }

  std::vector<const Node*> take_due() {
    std::vector<const Node*> due;
    for (; next_deadline_ < deadlines_.size() && deadlines_[next_deadline_].moment <= now_;
         ++next_deadline_) {
      due.push_back(deadlines_[next_deadline_].fate->node);
    }
    return due;
  }

  void verify_due() { verify(take_due()); }

  /// In one step.
  void verify(std::span<const Node* const> checks) {
    StepFuser fuser(*this);
    std::vector<Assignment> evaluations;
    std::string_view operation;
    for (const Node* check : checks) {
      if (!verified_.insert(check).second || is_always_empty(check->shape)) continue;
      std::ranges::move(fuser.evaluate(*check), std::back_inserter(evaluations));
      operation = std::get<Checked>(check->rule).operation;
    }
    if (operation.empty()) return;
    std::vector<const Node*> read = fuser.checks_read();
    std::erase_if(read, [&](const Node* check) { return verified_.contains(check); });
    append({simplify(evaluations), true, fmt::format("checks the index of {}", operation)}, read);
  }

  void emit(Step step, Checks checks = Checks::ride) {
    if (checks == Checks::precede) verify_due();
    append(std::move(step), take_due());
  }

  /// Once it has run, all of `due` have passed.
  void append(Step step, std::span<const Node* const> due) {
    if (!due.empty()) {
      const Coverage coverage(step.transfer, checks_);
      std::vector<const Node*> left(due.begin(), due.end());
      std::erase_if(left, [&](const Node* check) { return coverage.includes(*check); });
      if (!left.empty()) verify(left);
      verified_.insert(due.begin(), due.end());
    }
    const auto* move = std::get_if<Move>(&step.transfer);
    if (move == nullptr || !move->nests.empty()) program_.steps.push_back(std::move(step));
  }

  const Traced& traced_;
  const Fates& fates_;
  const CheckList& checks_;
  Memory& memory_;
  Program& program_;

  Moment now_;
  std::vector<Event> agenda_;  ///< a node that is stored already is moved out of harm's way
  std::size_t next_ = 0;
  std::vector<Event> deadlines_;
  std::size_t next_deadline_ = 0;
  std::unordered_set<const Node*> verified_;
  std::unordered_map<const Node*, Storage> bequests_;  ///< by heir
};

}  // namespace

void sequence(const Traced& traced, const Fates& fates, const CheckList& checks, Memory& memory,
              Program& program) {
  Sequencer(traced, fates, checks, memory, program).run();
}

}  // namespace ixjit
