#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/dtype.hpp"
#include "codegen/ir/op.hpp"
#include "codegen/terms/range.hpp"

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
Term operator+(Term a, Size b);
Term operator-(Term a, Term b);
Term operator-(Term a, Size b);
Term operator-(Size a, Term b);
Term operator*(Term a, Size b);
/// Floor division and its remainder, by a number that is positive wherever the value is used.
Term operator/(Term a, Size divisor);
Term operator%(Term a, Size divisor);

struct Addend {
  Size factor;
  Term term;

  friend bool operator==(const Addend& a, const Addend& b) {
    return a.term == b.term && a.factor.identity() == b.factor.identity();
  }
};

/// The Bits of a constant, which may change from call to call. What lies above its dtype's width
/// is ignored.
struct SizedBits {
  SizedBits() = default;
  SizedBits(Size low_word, Size high_word = 0) : low(low_word), high(high_word) {}
  SizedBits(const Bits& bits) : low(bits.low), high(bits.high) {}

  Size low;
  Size high;
};

/// What a Term is. Op says which fields it uses.
struct TermData {
  Op op = Op::sum;
  DType dtype = DType::i64;
  std::array<Term, 3> operands = {};
  Size bound = 0;   ///< also a loop's extent
  Size number = 0;  ///< a sum's constant; a loop's identity; 1 if baked, or `sorted`
  SizedBits bits = {};
  Pointer pointer = {};
  std::vector<Addend> addends = {};  ///< by id; none is a sum, and only a void one has factor 0

  // Derived from the above.
  Range range = {};
  bool may_be_void = false;  ///< it rests on a clamp to an axis that is empty in some calls
};

/// Any i64 term, seen as a sum.
struct Linear {
  Size constant = 0;
  std::vector<Addend> addends = {};
};

/// Hash-consed terms. Each constructor folds what the operands' ranges decide, so a select, clamp
/// or division vanishes once its loops are narrow enough. Where Sizes vary it folds by proof, and
/// only `wrap` and `check` leave a guard: whether their axis is empty.
class Graph {
 public:
  /// Forgets the terms that are made while it lives, as those of a Supposition must be.
  class Scope {
   public:
    explicit Scope(Graph& graph);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    Graph& graph_;
    std::size_t terms_;
    std::size_t quotients_;
  };

  Graph();
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  /// Stays valid as the graph grows.
  const TermData& operator[](Term term) const;
  std::size_t size() const;

  /// The value of an i64 term that has only one.
  std::optional<Size> known(Term term) const;

  /// The value of a bool that is the same in every call.
  std::optional<bool> decided(Term condition) const;

  Linear linear(Term term) const;
  Range range_of(const Linear& linear) const;

  /// A new variable over `0..extent-1`, or the literal 0 if that is its only value. An extent that
  /// varies may leave it no step.
  Term loop(Size extent);
  /// An i64 that the simplifier may reason about, unlike a `constant`.
  Term literal(Size value);
  Term sum(Size constant, std::span<const Addend> addends);
  Term quotient(Term a, Size divisor);
  Term remainder(Term a, Size divisor);

  // From an integer of any dtype to a coordinate on an axis of a positive `extent`. That of a clamp
  // may be zero in some calls, if no select then chooses what rests on it.
  Term clamp(Term a, Size extent);
  Term wrap(Term a, Size extent);
  Term check(Term a, Size extent, Term position);
  /// Bool. Here `extent` may be zero.
  Term within(Term a, Size extent);
  /// Bool: whether the coordinate `a` is less than `bound`. The simplifier splits loops at these.
  Term below(Term a, Size bound);

  /// A number that the kernel is passed.
  Term constant(DType dtype, SizedBits bits);
  /// An integer that is baked into the kernel unless it varies: worth it for a divisor.
  Term baked(DType dtype, Size value);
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
  Term truth(bool value) { return constant(DType::boolean, Size(value)); }
  bool recombine(Linear& total);
  Term fresh_quotient(Term a, Size divisor);
  Term fresh_remainder(Term a, Size divisor);
  /// The quotient of a term by a divisor, once it has been worked out.
  Term& remembered_quotient(Term a, Size divisor);

  std::unique_ptr<Store> store_;
};

}  // namespace ixjit
