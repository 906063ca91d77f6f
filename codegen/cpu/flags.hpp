#pragma once

// A mask's flags in row-major order, 64 to a word.

#include <functional>
#include <string>
#include <vector>

#include "codegen/cpu/cursor.hpp"

namespace ixjit::cpu {

inline constexpr int flags_per_word = 64;

/// The part of a Count or a Compact that computes its flags.
struct Flags {
  Flags(std::vector<Number> box, Code computation, Ref result, const CpuTarget& target);

  void describe(Spec& spec);
  std::string to_string() const;

  /// Cuts a chunk where rows end. `visit` gets a cursor in the row, and a range of its columns.
  using VisitRow = std::function<void(const Cursor&, Value begin, Value end)>;
  void for_each_row(const Cursor& outside, Value chunk, const VisitRow& visit) const;

  /// Visits a range of a row as `u64` words, and what is left as flags of 0 or 1.
  using Visit = std::function<void(Value column, Value bits)>;
  void scan(const Cursor& row, Value begin, Value end, const Visit& word,
            const Visit& single) const;

  std::vector<Number> extents;
  Number elements = 1;
  Code code;
  Ref flag;
  int lanes;
};

}  // namespace ixjit::cpu
