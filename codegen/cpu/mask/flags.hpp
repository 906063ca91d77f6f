#pragma once

// A mask's flags in row-major order, 64 to a word.

#include <functional>
#include <string>
#include <vector>

#include "codegen/cpu/emit/cursor.hpp"
#include "codegen/cpu/emit/kernel.hpp"

namespace ixjit::cpu {

inline constexpr int flags_per_word = 64;

/// Of an entry in a Count's table.
inline constexpr std::int64_t count_bytes = 8;

/// Lists a box of loops of which only the rows' lengths matter: the outermost extent is wiped.
void describe_rows(Spec& spec, std::vector<Number>& extents);

/// The step of each loop at a row-major position, or at a vector of them.
std::vector<Value> unravel(RoutineBuilder& b, Value position, const std::vector<Number>& extents);

/// Code that computes flags, and the loops around it.
struct Flags {
  Flags(std::vector<Number> box, Code computation, Ref result, const CpuTarget& target);

  void describe(Spec& spec);
  std::string to_string() const;

  Size chunks() const;
  /// Runs the routine that owns these flags over the chunks. It moves what the code loads, and
  /// `other_bytes`.
  void add_phase(std::unique_ptr<Routine> owner, Size other_bytes, Kernel& kernel) const;

  /// Cuts a chunk where rows end. `visit` gets a cursor in the row, and a range of its columns.
  using VisitRow = std::function<void(const Cursor&, Value begin, Value end)>;
  void for_each_row(const Cursor& outside, Value chunk, const VisitRow& visit) const;

  /// Visits a range of a row as `u64` words, and what is left as flags of 0 or 1.
  using Visit = std::function<void(Value column, Value bits)>;
  void scan(const Cursor& row, Value begin, Value end, const Visit& word,
            const Visit& single) const;

  /// Asks for what the code will read some way past the word at `column`.
  void prefetch_past(const Cursor& row, Value column) const;

  std::vector<Number> extents;
  Number elements = 1;
  Code code;
  Ref flag;
  int lanes;
};

}  // namespace ixjit::cpu
