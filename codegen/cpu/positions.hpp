#pragma once

#include "codegen/cpu/builder.hpp"

namespace ixjit::cpu {

/// The ones of a `u64`, as an i64.
Value ones_in(Value word);

/// A table with eight bytes for each byte, which start with the places of its ones.
Value places_of_ones(Builder& b);

/// The true positions in one chunk of a mask. Each way of adding some writes a few more than it
/// keeps, which is what spares it a branch.
class Positions {
 public:
  explicit Positions(Builder& b);

  Value count() const { return count_.get(); }
  Value at(Value k, int lanes = 1) const;

  /// `flag` is 0 or 1.
  void add_flag(Value position, Value flag) const;
  /// `first` is the position of the word's lowest bit.
  void add_sparse_word(Value first, Value word) const;
  void add_dense_word(Value first, Value word) const;

 private:
  Value place(Value k) const;

  Builder& b_;
  Value buffer_;
  Variable count_;
};

}  // namespace ixjit::cpu
