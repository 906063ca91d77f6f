#pragma once

// Which index checks a Transfer makes in full, on its way. The others need a step of their own.

#include <unordered_map>
#include <vector>

#include "templates/lowering/checks.hpp"

namespace ixjit {

/// The positions that a Transfer is sure to check. It is read off the finished code, so nothing
/// that fusion or folding has dropped can be counted.
class Coverage {
 public:
  Coverage(const Transfer& transfer, const CheckList& checks);

  /// Whether it covers the whole of a Checked node, in every call that passes the guards.
  /// It may guard that some loop which repeats the check has steps.
  bool includes(const Node& check) const;

 private:
  /// Elements of one index, which is here numbered column after column, as it is read.
  struct Stretch {
    Size begin;
    Size end;
    Size passes;  ///< unless this is positive, none of them is checked
  };

  void add(const Nest& nest, std::vector<Number>& extents);
  void add(const Code& code, const std::vector<Number>& extents);
  void add(const Instruction& position, const std::vector<Number>& extents);

  const CheckList& checks_;
  std::unordered_map<const IndexCheck*, std::vector<Stretch>> stretches_;
};

}  // namespace ixjit
