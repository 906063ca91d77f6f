#pragma once

// Matrices whose extents vary: as terms, as the elements that they should have, and as those that
// a Move gives them in another call.

#include <algorithm>
#include <cstdint>
#include <doctest/doctest.h>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "base/arithmetic.hpp"
#include "codegen/ir/analysis.hpp"
#include "codegen/terms/simplify.hpp"
#include "sizes/replay.hpp"
#include "sizes/tape.hpp"

namespace ixjit::varying {

using Integers = std::vector<std::int64_t>;

/// Every element of every input is different.
inline std::int64_t element_of(std::int64_t input, std::int64_t at) {
  return 1 + input + at * 1000;
}

/// Of i64, with the rules that the templates have.
struct Matrix {
  Size rows;
  Size columns;
  std::function<Term(Term, Term)> at;

  static Matrix input(std::uint32_t index, Size rows, Size columns) {
    return {rows, columns, [=](Term i, Term j) {
              return i.graph->load(DType::i64, {.index = index}, (i * columns + j) * 8);
            }};
  }

  Matrix mapped(Size count, const std::function<Term(Term)>& source) const {
    return {rows, count, [of = at, source](Term i, Term j) { return of(i, source(j)); }};
  }
  Matrix transposed() const {
    return {columns, rows, [of = at](Term i, Term j) { return of(j, i); }};
  }
  Matrix reshaped(Size new_rows, Size new_columns) const {
    return {new_rows, new_columns, [*this, new_columns](Term i, Term j) {
              return at((i * new_columns + j) / columns, (i * new_columns + j) % columns);
            }};
  }
  Matrix flat() const { return reshaped(1, rows * columns); }
  Matrix flipped() const {
    return mapped(columns, [n = columns](Term j) { return n - 1 - j; });
  }
  Matrix rolled(Size shift) const {
    return mapped(columns, [=, n = columns](Term j) { return (j - shift) % n; });
  }
  Matrix repeated(Size count) const {
    return mapped(columns * count, [=](Term j) { return j / count; });
  }
  Matrix tiled(Size count) const {
    return mapped(columns * count, [n = columns](Term j) { return j % n; });
  }
  Matrix sliced(Size wanted, std::int64_t step) const {
    const Size start = least(wanted, columns);
    return mapped(ceil_div(columns - start, step), [=](Term j) { return j * step + start; });
  }
  Matrix padded(Size front, Size back) const {
    return {rows, front + columns + back, [*this, front](Term i, Term j) {
              Graph& graph = *i.graph;
              return graph.select(graph.within(j - front, columns),
                                  at(i, graph.clamp(j - front, columns)),
                                  graph.constant(DType::i64, {}));
            }};
  }
  /// It has two columns or more.
  Matrix reflected(Size front, Size back) const {
    return mapped(front + columns + back, [front, n = columns](Term j) {
      Graph& graph = *j.graph;
      const Term phase = (j - front) % (2 * n - 2);
      return graph.clamp(graph.select(graph.below(phase, n), phase, 2 * n - 2 - phase), n);
    });
  }
  static Matrix joined(std::span<const Matrix> pieces, Size start = 0) {
    const Matrix& first = pieces.front();
    if (pieces.size() == 1) {
      return first.mapped(first.columns,
                          [=, n = first.columns](Term j) { return j.graph->clamp(j - start, n); });
    }
    const Matrix front = joined(pieces.first(pieces.size() / 2), start);
    const Size seam = start + front.columns;
    const Matrix back = joined(pieces.subspan(pieces.size() / 2), seam);
    return {first.rows, front.columns + back.columns, [=](Term i, Term j) {
              return i.graph->select(i.graph->below(j, seam), front.at(i, j), back.at(i, j));
            }};
  }

  Move stored() const {
    Graph graph;
    const Term i = graph.loop(rows);
    const Term j = graph.loop(columns);
    const Assignment assignment{{i, j}, at(i, j), (i * columns + j) * 8, {Space::result}};
    return simplify({&assignment, 1});
  }
};

inline std::int64_t count_of(Op op, const Move& move) {
  std::int64_t count = 0;
  for (const Nest& nest : move.nests) {
    for_each_statement(nest, [&](const Statement& statement) {
      count += std::ranges::count(statement.code, op, &Instruction::op);
    });
  }
  return count;
}

/// Runs a Move of the current Tape for other inputs, and checks each access.
class Interpreter {
 public:
  explicit Interpreter(Move move) : move_(std::move(move)) {
    for (const Nest& nest : move_.nests) list(nest);
    replay_ = Replay(Tape::current(), sizes_);
  }

  const Replay& replay() const { return replay_; }

  /// Empty if they fail a guard.
  std::optional<Integers> run(const Integers& inputs, const Integers& input_elements) {
    words_.resize(replay_.words());
    if (!replay_.run(inputs.data(), words_.data())) return std::nullopt;
    input_elements_ = input_elements;
    written_.clear();
    for (const Nest& nest : move_.nests) run(nest);
    Integers result;
    for (const auto& [offset, value] : written_) {
      REQUIRE(offset == 8 * std::ssize(result));
      result.push_back(value);
    }
    return result;
  }

 private:
  void list(const Size& size) {
    places_[&size] = sizes_.size();
    sizes_.push_back(size);
  }

  void list(const Nest& nest) {
    list(nest.extent);
    for (const Nest& inner : nest.inner) list(inner);
    for (const Statement& statement : nest.statements) {
      list(statement.destination.pointer.offset);
      for (const Instruction& instruction : statement.code) {
        list(instruction.address.pointer.offset);
        for (const Number* number :
             {&instruction.bound, &instruction.offset, instruction.bits.data()}) {
          list(*number);
        }
        for (const Number& stride : instruction.strides) list(stride);
        for (const Multiple& addend : instruction.addends) list(addend.factor);
      }
    }
  }

  std::int64_t now(const Size& size) const { return words_[places_.at(&size)]; }

  void run(const Nest& nest) {
    if (now(nest.extent) < 0) FAIL("a negative extent");
    for_each_statement(nest, [&](const Statement& statement) {
      for (const Instruction& instruction : statement.code) {
        if (is_division(instruction.op) && now(instruction.bound) < 1) FAIL("a divisor below 1");
      }
    });
    for (steps_.push_back(0); steps_.back() < now(nest.extent); ++steps_.back()) {
      for (const Nest& inner : nest.inner) run(inner);
      for (const Statement& statement : nest.statements) {
        Integers values;
        for (const Instruction& each : statement.code) values.push_back(value_of(each, values));
        const std::int64_t offset =
            now(statement.destination.pointer.offset) + values[statement.at];
        if (!written_.emplace(offset, values[statement.value]).second) FAIL("a second store");
      }
    }
    steps_.pop_back();
  }

  std::int64_t value_of(const Instruction& instruction, const Integers& values) const {
    const auto operand = [&](std::size_t k) { return values[instruction.operands[k]]; };
    const std::int64_t bound = now(instruction.bound);
    if (instruction.nonnegative && operand(0) < 0) FAIL("a negative dividend");
    switch (instruction.op) {
      case Op::sum: {
        std::int64_t sum = now(instruction.offset);
        for (std::size_t depth = 0; depth < steps_.size(); ++depth) {
          sum += now(instruction.strides[depth]) * steps_[depth];
        }
        for (const Multiple& addend : instruction.addends) {
          sum += now(addend.factor) * values[addend.of];
        }
        return sum;
      }
      case Op::load: {
        const Pointer& pointer = instruction.address.pointer;
        const std::int64_t at = floor_div(now(pointer.offset) + operand(0), 8);
        if (at < 0 || at >= input_elements_[pointer.index]) FAIL("a load outside its tensor");
        return element_of(pointer.index, at);
      }
      case Op::constant:
        return now(instruction.bits[0]);
      case Op::quotient:
        return floor_div(operand(0), bound);
      case Op::remainder:
        return floor_mod(operand(0), bound);
      case Op::clamp:
        return std::min(std::max<std::int64_t>(operand(0), 0), bound - 1);
      case Op::within:
        return operand(0) >= 0 && operand(0) < bound ? 1 : 0;
      case Op::less:
        return operand(0) < operand(1) ? 1 : 0;
      default:
        if (instruction.op != Op::select) FAIL("an op that no rule here has");
        return operand(operand(0) != 0 ? 1 : 2);
    }
  }

  Move move_;
  std::vector<Size> sizes_;
  std::map<const Size*, std::size_t> places_;
  Replay replay_;

  Integers words_;
  Integers input_elements_;
  Integers steps_;
  std::map<std::int64_t, std::int64_t> written_;
};

}  // namespace ixjit::varying
