#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/dtype.hpp"
#include "codegen/ir/op.hpp"

namespace ixjit {

class Graph;

/// A handle to a term of a Graph. Equal terms have equal handles.
struct Term {
  Graph* graph = nullptr;
  std::uint32_t id = 0;

  explicit operator bool() const { return graph != nullptr; }
  friend bool operator==(Term a, Term b) { return a.id == b.id && a.graph == b.graph; }
};

// Coordinate arithmetic, which simplifies as it goes. The values that are meant must fit in i64.
Term operator+(Term a, Term b);
Term operator+(Term a, std::int64_t b);
Term operator-(Term a, Term b);
Term operator-(Term a, std::int64_t b);
Term operator-(std::int64_t a, Term b);
Term operator*(Term a, std::int64_t b);
/// Floor division and its remainder, by a positive number.
Term operator/(Term a, std::int64_t divisor);
Term operator%(Term a, std::int64_t divisor);

/// The values that an integer term may take, both ends included.
struct Range {
  std::int64_t low = std::numeric_limits<std::int64_t>::min();
  std::int64_t high = std::numeric_limits<std::int64_t>::max();

  bool inside(std::int64_t extent) const { return low >= 0 && high < extent; }
};

struct Addend {
  std::int64_t factor;
  Term term;

  friend bool operator==(const Addend&, const Addend&) = default;
};

/// What a Term is. Op says which fields it uses.
struct TermData {
  Op op = Op::sum;
  DType dtype = DType::i64;
  std::array<Term, 3> operands = {};
  std::int64_t bound = 0;   ///< also a loop's extent
  std::int64_t number = 0;  ///< a sum's constant; a loop's identity; 1 if baked, or `sorted`
  Bits bits = {};
  Pointer pointer = {};
  std::vector<Addend> addends = {};  ///< by id; none is a sum, and no factor is zero

  Range range = {};  ///< derived from the above
};

/// Any i64 term, seen as a sum.
struct Linear {
  std::int64_t constant = 0;
  std::vector<Addend> addends = {};
};

/// Hash-consed terms. Each constructor folds what the operands' ranges decide, so a select, clamp
/// or division vanishes once its loops are narrow enough.
class Graph {
 public:
  Graph();
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  /// Stays valid as the graph grows.
  const TermData& operator[](Term term) const;
  std::size_t size() const;

  /// The value of an i64 term that has only one.
  std::optional<std::int64_t> known(Term term) const;

  Linear linear(Term term) const;
  Range range_of(const Linear& linear) const;

  /// A new variable over `0..extent-1`, or the literal 0 if that is its only value.
  Term loop(std::int64_t extent);
  /// An i64 that the simplifier may reason about, unlike a `constant`.
  Term literal(std::int64_t value);
  Term sum(std::int64_t constant, std::span<const Addend> addends);
  Term quotient(Term a, std::int64_t divisor);
  Term remainder(Term a, std::int64_t divisor);

  // From an integer of any dtype to a coordinate on an axis of a positive `extent`.
  Term clamp(Term a, std::int64_t extent);
  Term wrap(Term a, std::int64_t extent);
  Term check(Term a, std::int64_t extent, Term position);
  /// Bool. Here `extent` may be zero.
  Term within(Term a, std::int64_t extent);
  /// Bool: whether the coordinate `a` is less than `bound`. The simplifier splits loops at these.
  Term below(Term a, std::int64_t bound);

  /// A number that the kernel is passed.
  Term constant(DType dtype, Bits bits);
  /// An integer that is baked into the kernel: worth it for a divisor.
  Term baked(DType dtype, std::int64_t value);
  Term load(DType dtype, Pointer base, Term byte_offset);
  /// The same value. If it is a load, schedules are told that its tensor is in order.
  Term sorted(Term a);
  Term cast(Term a, DType dtype);
  /// Both sides may be evaluated, so clamp the coordinates that each reads.
  Term select(Term condition, Term if_true, Term if_false);
  /// Arithmetic, or a comparison.
  Term apply(Op op, Term a, Term b = {});
  /// Any operation on values, exactly as it is given.
  Term unfolded(Op op, DType dtype, const std::array<Term, 3>& operands);

  /// A term like `original`, over other operands, simplified anew. Not for a sum or a loop.
  Term rebuild(const TermData& original, const std::array<Term, 3>& operands);

 private:
  struct Store;
  Term intern(TermData data);
  Term truth(bool value) { return constant(DType::boolean, {value ? 1U : 0U}); }
  bool recombine(Linear& total);
  Term fresh_quotient(Term a, std::int64_t divisor);
  /// The quotient of a term by a divisor, once it has been worked out.
  Term& remembered_quotient(Term a, std::int64_t divisor);

  std::unique_ptr<Store> store_;
};

}  // namespace ixjit
