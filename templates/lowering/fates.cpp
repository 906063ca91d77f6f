#include "templates/lowering/fates.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_set>
#include <utility>

#include "templates/core/elementwise.hpp"

namespace ixjit {
namespace {

/// A fold's finish is emitted for each vector of a tile, so it must stay short.
constexpr std::size_t longest_finish = 8;

bool is_surely_dense(const SizedType& type) {
  if (type.strides.empty()) return true;
  const Shape dense = row_major_strides(type.shape);
  for (std::size_t axis = 0; axis < dense.size(); ++axis) {
    if (!type.shape[axis].is(1) && !surely_equal(type.strides[axis], dense[axis])) return false;
  }
  return true;
}

}  // namespace

Fates::Fates(const Traced& traced, std::span<const Node* const> nodes, const Memory& memory)
    : memory_(memory) {
  fates_.reserve(nodes.size());
  for (const Node* node : nodes) fates_.push_back({node});
  number();
  for (Fate& fate : std::views::reverse(fates_)) {
    fate.gives_an_index |= is<Checked>(*fate.node);
    for (const Expr& operand : fate.node->operands) {
      Fate& used = (*this)[*operand.node()];
      ++used.users;
      used.gives_an_index |= fate.gives_an_index;
    }
  }

  find_homes(traced);
  find_outlets(traced);
  // A chain that ends in a result has the first pick, as it need then never be copied there.
  for (const bool has_home : {true, false}) {
    for (Fate& fate : std::views::reverse(fates_)) {
      if (is<Scattered>(*fate.node) && fate.home.has_value() == has_home) find_heir(fate);
    }
  }
  if (!traced.overlaps.empty()) put_indices_first();
  find_overwrites();
}

bool Fates::is_in_place(const Fate& fate) const {
  return fate.home && memory_.is_overlapped(*fate.home);
}

void Fates::number() {
  for (std::size_t turn = 0; turn < fates_.size(); ++turn) {
    turns_[fates_[turn].node] = fates_[turn].turn = turn;
  }
}

/// Only a scatter may be early to overwrite an input. One that is returned twice is made there.
void Fates::find_homes(const Traced& traced) {
  for (std::size_t result = 0; result < traced.results.size(); ++result) {
    const Node& node = *traced.results[result].node();
    std::optional<std::size_t>& home = (*this)[node].home;
    const bool needs_dense =
        is<Counted>(node) || is<Compacted>(node) || is<Sorted>(node) || node.operands.empty();
    const bool fits =
        is<Mapped>(node) || !needs_dense || is_surely_dense(traced.result_types[result]);
    if (memory_.is_overlapped(result) ? is<Scattered>(node) : fits && !home) home = result;
  }
}

void Fates::find_outlets(const Traced& traced) {
  if (std::ranges::none_of(fates_, [](const Fate& fate) { return is<Folded>(*fate.node); })) return;
  std::unordered_map<const Node*, const Node*> users;
  for (const Fate& fate : fates_) {
    for (const Expr& operand : fate.node->operands) users[operand.node().get()] = fate.node;
  }
  for (const Expr& result : traced.results) users.erase(result.node().get());

  std::unordered_set<const Node*> taken;
  for (const Fate& fate : fates_) {
    if (!is<Folded>(*fate.node)) continue;
    std::vector<const Node*> chain{fate.node};
    // Terms fold by the loops' ranges, which an initial step is outside.
    const bool has_initial = std::get<Folded>(fate.node->rule).grouping.has_initial;
    while (!has_initial && chain.size() <= longest_finish && (*this)[*chain.back()].users == 1) {
      const auto user = users.find(chain.back());
      if (user == users.end() || !is_elementwise(*user->second) ||
          !surely_equal(user->second->shape, fate.node->shape) ||
          !taken.insert(user->second).second) {
        break;
      }
      chain.push_back(user->second);
    }
    for (const Node* link : chain) (*this)[*link].outlet = chain.back();
    (*this)[*chain.back()].outlet = nullptr;
    (*this)[*chain.back()].fold = fate.node;
  }
}

void Fates::find_heir(Fate& scatter) {
  Fate& base = (*this)[operand_of(*scatter.node, 0)];
  if (const Storage* input = memory_.find(*base.node)) {
    scatter.inherits =
        scatter.home && input->pointer.same_tensor(memory_.result(*scatter.home).pointer);
    return;
  }
  // An index that came from a link in place could be checked only after the input had changed.
  const bool is_checked_late = is_in_place(scatter) && base.gives_an_index && base.users > 1;
  if (!is<Scattered>(*base.node) || base.home || base.heir != nullptr || is_checked_late) return;
  base.heir = scatter.node;
  base.home = scatter.home;
  scatter.inherits = true;
}

/// An index can then be checked before any input changes, unless it comes from that change.
void Fates::put_indices_first() {
  std::vector<bool> follows_a_change(fates_.size());
  for (const Fate& fate : fates_) {
    follows_a_change[fate.turn] =
        is_in_place(fate) || std::ranges::any_of(fate.node->operands, [&](const Expr& operand) {
          return follows_a_change[(*this)[*operand.node()].turn];
        });
  }
  std::ranges::sort(fates_, {}, [&](const Fate& fate) {
    return std::pair(!fate.gives_an_index || follows_a_change[fate.turn], fate.turn);
  });
  number();
}

void Fates::find_overwrites() {
  std::unordered_map<std::size_t, Moment> first_writes;
  for (Fate& fate : fates_) {
    if (fate.heir != nullptr) fate.overwritten = (*this)[*fate.heir].first_write();
    if (is_in_place(fate)) first_writes.try_emplace(*fate.home, fate.first_write());
  }
  for (Fate& fate : fates_) {
    if (first_writes.empty() || !is<Input>(*fate.node)) continue;
    for (const std::size_t result : memory_.writers_of(memory_.find(*fate.node)->pointer)) {
      const auto write = first_writes.find(result);
      if (write != first_writes.end()) fate.overwritten = std::min(fate.overwritten, write->second);
    }
  }
}

}  // namespace ixjit
