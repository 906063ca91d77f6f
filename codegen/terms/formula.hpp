#pragma once

// Each meaning is written once, as terms over a few primitives. A back end spells those and no
// more.

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "codegen/terms/graph.hpp"

namespace ixjit {

/// A term of a Formula. Its operators are the primitives, and an integer takes its dtype.
struct Symbol {
  Term term;

  DType dtype() const { return (*term.graph)[term].dtype; }

  /// The primitive `op` of this and the other operands.
  Symbol then(Op op, DType result, Symbol b = {}, Symbol c = {}) const {
    return {term.graph->unfolded(op, result, {term, b.term, c.term})};
  }
  Symbol to(DType other) const { return other == dtype() ? *this : then(Op::convert, other); }
  Symbol as(DType other) const { return other == dtype() ? *this : then(Op::reinterpret, other); }
  /// As an unsigned integer.
  Symbol bits() const { return as(opaque_dtype(size_of(dtype()))); }

  // Constants, in the same Graph.
  Symbol number(std::int64_t value, DType of) const;
  Symbol real(double value, DType of) const;
  Symbol like(std::int64_t value) const { return number(value, dtype()); }
  static Symbol like(Symbol other) { return other; }

  Symbol operator-() const { return then(Op::negate, dtype()); }
  Symbol operator~() const { return then(Op::invert, dtype()); }
  Symbol operator+(auto b) const { return then(Op::add, dtype(), like(b)); }
  Symbol operator-(auto b) const { return then(Op::subtract, dtype(), like(b)); }
  Symbol operator*(auto b) const { return then(Op::multiply, dtype(), like(b)); }
  Symbol operator/(auto b) const { return then(Op::divide, dtype(), like(b)); }
  Symbol operator&(auto b) const { return then(Op::bit_and, dtype(), like(b)); }
  Symbol operator|(auto b) const { return then(Op::bit_or, dtype(), like(b)); }
  Symbol operator^(auto b) const { return then(Op::bit_xor, dtype(), like(b)); }
  Symbol operator<<(auto b) const { return then(Op::shift_left, dtype(), like(b)); }
  Symbol operator>>(auto b) const { return then(Op::shift_right, dtype(), like(b)); }
  Symbol operator==(auto b) const { return then(Op::equal, DType::boolean, like(b)); }
  Symbol operator!=(auto b) const { return then(Op::not_equal, DType::boolean, like(b)); }
  Symbol operator<(auto b) const { return then(Op::less, DType::boolean, like(b)); }
  Symbol operator<=(auto b) const { return then(Op::less_equal, DType::boolean, like(b)); }
  Symbol operator>(auto b) const { return like(b) < *this; }
  Symbol operator>=(auto b) const { return like(b) <= *this; }

  Symbol absolute() const { return then(Op::absolute, dtype()); }
  Symbol is_nan() const { return then(Op::not_equal, DType::boolean, *this); }
  Symbol real_part() const { return then(Op::low_half, part_of(dtype())); }
  Symbol imaginary_part() const { return then(Op::high_half, part_of(dtype())); }
};

Symbol choose(Symbol condition, Symbol if_true, auto if_false) {
  return condition.then(Op::select, if_true.dtype(), if_true, if_true.like(if_false));
}

/// `Op::pair`.
Symbol complex_of(Symbol real, Symbol imaginary);

/// A function of up to two values, in a Graph of its own.
class Formula {
 public:
  Formula(DType a, DType b, const std::function<Symbol(Symbol, Symbol)>& define);

  /// `primitive(step, dtype of its first operand, operands)` is called once for each step.
  template <class Value, class Primitive>
  Value evaluate(const Value& a, const Value& b, const Primitive& primitive) const {
    std::vector<std::optional<Value>> values(graph_->size());
    values[a_.id] = a;
    values[b_.id] = b;
    const auto value_of = [&](const auto& self, Term term) -> Value {
      if (!term) return {};
      if (values[term.id]) return *values[term.id];
      const TermData& step = (*graph_)[term];
      const auto [x, y, z] = step.operands;
      const std::array<Value, 3> operands{self(self, x), self(self, y), self(self, z)};
      return values[term.id].emplace(
          primitive(step, x ? (*graph_)[x].dtype : step.dtype, operands));
    };
    return value_of(value_of, result_);
  }

 private:
  std::unique_ptr<Graph> graph_ = std::make_unique<Graph>();
  Term a_;
  Term b_;
  Term result_;
};

}  // namespace ixjit
