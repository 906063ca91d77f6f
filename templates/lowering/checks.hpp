#pragma once

// Which index checks a Transfer makes in full, on its way. The others need a step of their own.

#include <cstdint>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "templates/lowering/fates.hpp"

namespace ixjit {

class Coverage;

/// The Checked nodes that have elements, numbered end to end. Elements that only repeat another,
/// as those of an expanded index do, share its position.
class CheckList {
 public:
  CheckList(std::span<const Node* const> nodes, const Fates& fates, Program& program);

  Term position(Graph& graph, const Node& check, const Coordinates& at) const;
  bool is_covered(const Node& check, const Coverage& coverage) const;

 private:
  const Program& program_;
  std::unordered_map<const Node*, std::size_t> numbers_;
};

/// The positions that a Transfer is sure to check. It is read off the finished code, so nothing
/// that fusion or folding has dropped can be counted.
class Coverage {
 public:
  Coverage(const Transfer& transfer, std::span<const IndexCheck> checks);

  /// Whether it covers the whole of the check that has these positions.
  bool includes(std::int64_t first, std::int64_t count) const;

 private:
  void add(const Nest& nest, std::vector<Number>& extents);
  void add(const Code& code, const std::vector<Number>& extents);

  std::span<const IndexCheck> checks_;
  /// Half open, sorted and apart. Here an index is numbered column after column, as it is read.
  std::vector<std::pair<std::int64_t, std::int64_t>> intervals_;
};

}  // namespace ixjit
