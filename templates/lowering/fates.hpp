#pragma once

// What becomes of each node: whether it is stored, where and when.

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "templates/lowering/memory.hpp"
#include "templates/lowering/moment.hpp"

namespace ixjit {

struct Fate {
  const Node* node;
  std::size_t turn = 0;
  std::size_t users = 0;
  bool gives_an_index = false;

  std::optional<std::size_t> home = {};  ///< the result that it lies in, if it is stored
  const Node* heir = nullptr;            ///< the scatter that goes on in its memory
  bool inherits = false;                 ///< a scatter that finds its first operand in place
  Moment overwritten = never;

  /// A fold's step also computes a chain of elementwise nodes that alone read it, and stores the
  /// last: its *outlet*. Each link but that one has `outlet`, and the outlet has `fold`.
  const Node* outlet = nullptr;
  const Node* fold = nullptr;

  // The rest is set by `decide`.

  Shape distinct = {};  ///< its shape, with 1 on each axis along which all elements are the same
  bool is_stored = false;
  std::string_view why = {};
  Moment moment = never;  ///< of its step. For a check, of the first step that must not go without
  std::optional<Moment> first_read = {};
  Moment last_read = {};
  Moment freed = {};  ///< after which neither it nor an heir needs its memory

  /// Of a scatter.
  Moment first_write() const {
    return {turn, inherits ? Moment::Phase::update : Moment::Phase::start};
  }
};

/// Puts the nodes in order, and lays out the chains of scatters that share one destination.
class Fates {
 public:
  Fates(const Traced& traced, std::span<const Node* const> nodes, const Memory& memory);

  /// By turn. Each comes after its operands.
  std::span<Fate> all() { return fates_; }
  std::span<const Fate> all() const { return fates_; }

  Fate& operator[](const Node& node) { return fates_[turns_.at(&node)]; }
  const Fate& operator[](const Node& node) const { return fates_[turns_.at(&node)]; }

  /// Whether it is a scatter that changes an input.
  bool is_in_place(const Fate& fate) const;

 private:
  void number();
  void find_homes(const Traced& traced);
  void find_heir(Fate& scatter);
  void find_outlets(const Traced& traced);
  void put_indices_first();
  void find_overwrites();

  const Memory& memory_;
  std::vector<Fate> fates_;
  std::unordered_map<const Node*, std::size_t> turns_;
};

}  // namespace ixjit
