#pragma once

#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "templates/lowering/lower.hpp"
#include "templates/lowering/nodes.hpp"
#include "templates/lowering/shelves.hpp"
#include "templates/lowering/workspace.hpp"

namespace ixjit {

/// Where the elements of a node are.
struct Storage {
  Pointer pointer;
  Shape strides;  ///< in bytes
};

/// Which nodes are in memory so far, and which operands share bytes.
class Memory {
 public:
  /// Inputs and literals start out stored. An input that is a result goes by that result's pointer.
  Memory(const Traced& traced, std::span<const Node* const> nodes, Program& program);

  const Storage* find(const Node& node) const;
  void record(const Node& node, const Storage& storage) { stored_[&node] = storage; }

  Storage result(std::size_t index) const;
  /// Dense workspace for `node`, or for a box of that `shape` in it, from `now` to `until`.
  Storage borrow(const Node& node, const Shape& shape, Moment now, Moment until);
  /// Once all steps are made: gives the values of varying size their places, after the others.
  void place_shelves();

  /// Whether writing that result may change an input.
  bool is_overlapped(std::size_t result) const { return overlapped_[result]; }

  /// The results whose writing may change what is read through `pointer`.
  std::vector<std::size_t> writers_of(const Pointer& pointer) const;

 private:
  const Traced& traced_;
  Program& program_;
  std::unordered_map<const Node*, Storage> stored_;
  std::vector<bool> overlapped_;
  std::unordered_multimap<std::size_t, std::size_t> results_by_input_;
  Workspace workspace_;
  Shelves shelves_;  ///< sized in units of their alignment, which formulas then show
  std::unordered_map<std::uint32_t, std::size_t> shelves_by_tensor_;
  std::uint32_t tensors_ = 0;
};

}  // namespace ixjit
