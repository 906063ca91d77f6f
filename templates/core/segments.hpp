#pragma once

// Ragged batches: segment k is the rows `offsets[k]` to `offsets[k + 1]` of axis 0.

#include <functional>
#include <string_view>
#include <vector>

#include "templates/core/node.hpp"

namespace ixjit {

/// Offsets of a tensor of any size.
inline constexpr std::int64_t no_end = std::int64_t{1} << 62;

class Segments {
 public:
  /// Checks that a caller's offsets ascend from 0 or more to `end` or less, which may be `unknown`.
  static Segments checked(std::string_view operation, const Argument& offsets, Size end);
  /// Of i64 offsets that are known to.
  Segments(std::string_view operation, Expr bounds)
      : operation_(operation), bounds_(std::move(bounds)) {}

  /// The offsets, as i64. Even if their data changes during the call, they stay in 0..end.
  const Expr& bounds() const { return bounds_; }
  Size count() const;
  Expr begins() const;
  Expr ends() const;

  /// The last offset, which takes a stage of the Function to read.
  Size total() const;

  /// A row for each segment, or `fill` for an empty one.
  Expr reduce(const Expr& values, Reduce how, const Operand& fill = 0) const;

  /// One row of a segment, as a Value sees it. Operands 1 onward are the `tables`.
  struct Row {
    Term segment;
    Term place;  ///< among the segment's rows
    Coordinates columns;
  };
  using Value = std::function<Term(Reader&, const Row&)>;

  /// `value` for each element of `shape`, or `fill` in a row that is in no segment.
  Expr spread(const Shape& shape, const Expr& fill, std::vector<Expr> tables,
              const Value& value) const;

  /// `size` rows, each the row of `x` that `position` gives, or `fill` if that is out of range.
  Expr rows_of(const Expr& x, Size size, std::vector<Expr> tables, const Value& position,
               const Operand& fill) const;

  /// Each row's segment, or -1, in as narrow a dtype as will do.
  Expr ids(Size size) const;

 private:
  std::string_view operation_;
  Expr bounds_;
};

/// `column`, lined up with the rows of a tensor of that rank.
Expr as_rows(const Expr& column, std::size_t rank);

/// i32 if it holds every number up to `most`, else i64.
DType narrow_index_dtype(Size most);

/// `counts` as i64, after a check that none is negative or so large that their sum could wrap.
/// With a `cap`, larger ones are cut to it instead.
Expr checked_counts(std::string_view operation, const Expr& counts, std::optional<Size> cap);

/// `x` along `axis` at `positions`, or `fill` where one is out of range.
Expr rows_at(std::string_view operation, const Expr& x, const Expr& positions, const Operand& fill,
             std::size_t axis = 0);

}  // namespace ixjit
