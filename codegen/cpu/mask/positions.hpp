#pragma once

#include "codegen/cpu/emit/builder.hpp"

namespace ixjit::cpu {

/// The ones of a `u64`, as an i64.
Value ones_in(Value word);

/// Brings the lanes that a few flags keep to the front of a vector, by a table of shuffles.
class Packer {
 public:
  /// For vectors of `lanes` values, each of `width` bytes.
  Packer(Builder& b, int lanes, std::int64_t width);

  /// `kept` has a bit a lane. The result has 16 bytes at least.
  Value pack(Value values, Value kept) const;

 private:
  DType unit_;  ///< what the shuffle moves
  int units_;
  Value table_;
};

/// The true positions in one chunk of a mask. Each way of adding some writes a few more than it
/// keeps, which is what spares it a branch.
class Positions {
 public:
  explicit Positions(Builder& b);

  Value count() const { return count_.get(); }
  Value at(Value k, int lanes = 1, DType dtype = DType::i64) const;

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
