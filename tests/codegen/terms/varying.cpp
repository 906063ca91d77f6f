#include "varying.hpp"

#include <array>
#include <random>
#include <string>

#include "codegen/ir/spec.hpp"

namespace ixjit::varying {
namespace {

/// Inputs of the current Tape that are known not to be negative, as extents are.
std::vector<Size> extents_for(const Integers& values) {
  std::vector<Size> extents;
  for (const std::int64_t value : values) {
    extents.push_back(Tape::current().input(value, "n" + std::to_string(extents.size())));
    REQUIRE((extents.back() >= 0 && extents.back() <= 1 << 20));
  }
  return extents;
}

/// A matrix as its elements.
struct Plain {
  std::int64_t rows;
  std::int64_t columns;
  Integers elements = {};

  Plain(std::int64_t height, std::int64_t width, const auto& element)
      : rows(height), columns(width) {
    for (std::int64_t i = 0; i < rows; ++i) {
      for (std::int64_t j = 0; j < columns; ++j) elements.push_back(element(i, j));
    }
  }
  static Plain input(std::int64_t index, std::int64_t rows, std::int64_t columns) {
    return {rows, columns, [&](auto i, auto j) { return element_of(index, i * columns + j); }};
  }

  std::int64_t at(std::int64_t i, std::int64_t j) const { return elements.at(i * columns + j); }
  Plain mapped(std::int64_t count, const auto& source) const {
    return {rows, count, [&](auto i, auto j) { return at(i, source(j)); }};
  }
};

enum class Kind : std::uint8_t {
  transpose,
  flatten,
  reshape,
  flip,
  roll,
  repeat,
  tile,
  slice,
  pad,
  reflect,
  concat,
  look_up,
  count
};

/// One operation. Its two numbers are places in a list of the Tape's inputs and some fixed ones.
struct Step {
  Kind kind;
  std::size_t a;
  std::size_t b;
};

Matrix after(const Matrix& x, const Step& step, std::span<const Size> numbers,
             std::uint32_t input) {
  const Size a = numbers[step.a];
  const Size b = numbers[step.b];
  switch (step.kind) {
    case Kind::transpose:
      return x.transposed();
    case Kind::flatten:
      return x.flat();
    case Kind::reshape:
      return x.reshaped(x.columns, x.rows);
    case Kind::flip:
      return x.flipped();
    case Kind::roll:
      return x.rolled(a - b);
    case Kind::repeat:
      return x.repeated(a);
    case Kind::tile:
      return x.tiled(a);
    case Kind::slice:
      return x.sliced(a, 1 + static_cast<std::int64_t>(step.b % 3));
    case Kind::pad:
      return x.padded(a, b);
    case Kind::reflect:
      return x.columns > 1 ? x.reflected(a, b) : x;
    case Kind::concat:
      return Matrix::joined(
          std::array{Matrix::input(input, x.rows, a), x, Matrix::input(input, x.rows, a)});
    default:
      if (x.columns <= 0) return x;
      return x.mapped(a, [=](Term j) {
        return j.graph->wrap(Matrix::input(input, 1, a).at(j * 0, j), x.columns);
      });
  }
}

Plain after(const Plain& x, const Step& step, const Integers& numbers, Integers& input_elements) {
  const std::int64_t a = numbers[step.a];
  const std::int64_t b = numbers[step.b];
  const std::int64_t n = x.columns;
  const std::int64_t input = std::ssize(input_elements);
  input_elements.push_back(step.kind == Kind::concat ? x.rows * a : a);
  switch (step.kind) {
    case Kind::transpose:
      return {n, x.rows, [&](auto i, auto j) { return x.at(j, i); }};
    case Kind::flatten:
      return {1, x.rows * n, [&](auto, auto j) { return x.elements[j]; }};
    case Kind::reshape:
      return {n, x.rows, [&](auto i, auto j) { return x.elements[i * x.rows + j]; }};
    case Kind::flip:
      return x.mapped(n, [&](auto j) { return n - 1 - j; });
    case Kind::roll:
      return x.mapped(n, [&](auto j) { return floor_mod(j - a + b, n); });
    case Kind::repeat:
      return x.mapped(n * a, [&](auto j) { return j / a; });
    case Kind::tile:
      return x.mapped(n * a, [&](auto j) { return j % n; });
    case Kind::slice: {
      const auto stride = 1 + static_cast<std::int64_t>(step.b % 3);
      return x.mapped(a < n ? (n - a - 1) / stride + 1 : 0, [&](auto j) { return a + j * stride; });
    }
    case Kind::pad:
      return {x.rows, a + n + b,
              [&](auto i, auto j) { return j >= a && j < a + n ? x.at(i, j - a) : 0; }};
    case Kind::reflect:
      if (n <= 1) return x;
      return x.mapped(a + n + b, [&](auto j) {
        for (j -= a; j < 0 || j >= n;) j = j < 0 ? -j : 2 * n - 2 - j;
        return j;
      });
    case Kind::concat: {
      const Plain side = Plain::input(input, x.rows, a);
      return {x.rows, a + n + a, [&](auto i, auto j) {
                return j < a ? side.at(i, j) : j < a + n ? x.at(i, j - a) : side.at(i, j - a - n);
              }};
    }
    default:
      return n <= 0 ? x : x.mapped(a, [&](auto j) { return element_of(input, j) % n; });
  }
}

TEST_CASE("a Move that is simplified for some Sizes is right for all that pass its guards") {
  constexpr std::size_t inputs = 4;
  const Integers fixed{1, 2, 3};
  int served = 0;
  constexpr std::uint32_t seeds = 300;
  for (std::uint32_t seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const auto draw = [&] {
      Integers values(inputs);
      for (std::int64_t& value : values) value = random() % (random() % 2 == 0 ? 3 : 6);
      values.insert(values.end(), fixed.begin(), fixed.end());
      return values;
    };
    const auto place = [&] { return random() % (inputs + fixed.size()); };
    const std::size_t rows = place();
    const std::size_t columns = place();
    std::vector<Step> steps(1 + seed % 4);
    for (Step& step : steps) {
      step = {static_cast<Kind>(random() % static_cast<unsigned>(Kind::count)), place(), place()};
    }

    Tape tape;
    const Tape::Recording recording(tape);
    const Integers first = draw();
    std::vector<Size> numbers = extents_for({first.begin(), first.begin() + inputs});
    numbers.insert(numbers.end(), fixed.begin(), fixed.end());
    Matrix x = Matrix::input(0, numbers[rows], numbers[columns]);
    const auto is_empty = [&] { return x.rows.is(0) || x.columns.is(0); };
    for (std::uint32_t k = 0; k < steps.size() && !is_empty(); ++k) {
      x = after(x, steps[k], numbers, k + 1);
    }
    if (is_empty()) continue;
    Interpreter interpreter(x.stored());
    CHECK_FALSE(tape.has_pins());

    for (int call = 0; call < 20; ++call) {
      const Integers values = call == 0 ? first : draw();
      Integers input_elements{values[rows] * values[columns]};
      Plain expected = Plain::input(0, values[rows], values[columns]);
      for (const Step& step : steps) expected = after(expected, step, values, input_elements);
      const std::optional<Integers> got = interpreter.run(values, input_elements);
      REQUIRE((got || call > 0));
      if (!got) continue;
      REQUIRE(*got == expected.elements);
      ++served;
    }
  }
  CHECK(served > seeds * 14);
}

struct Pattern {
  std::string name;
  std::size_t statements;
  std::int64_t divisions;
  std::function<Matrix(const Matrix&, Size, Size)> make;
};

std::vector<Pattern> patterns() {
  return {
      {"slice", 1, 0, [](const auto& x, Size a, Size) { return x.sliced(a, 2); }},
      {"reshape", 1, 0, [](const auto& x, Size, Size) { return x.reshaped(x.columns, x.rows); }},
      {"flat transpose", 1, 0, [](const auto& x, Size, Size) { return x.transposed().flat(); }},
      {"repeat", 1, 0, [](const auto& x, Size a, Size) { return x.repeated(a); }},
      {"tile", 1, 0, [](const auto& x, Size a, Size) { return x.tiled(a); }},
      {"roll", 2, 0, [](const auto& x, Size a, Size b) { return x.rolled(a - b); }},
      {"flat roll", 6, 0,
       [](const auto& x, Size, Size) {
         return x.transposed().flat().rolled(3).reshaped(x.columns, x.rows);
       }},
      {"slice of a repeat", 2, 0,
       [](const auto& x, Size a, Size) { return x.repeated(2).sliced(a, 1); }},
      {"append", 2, 0,
       [](const auto& x, Size, Size) {
         return Matrix::joined(std::array{x, Matrix::input(1, x.rows, 1)});
       }},
      {"slice of a concat", 2, 0,
       [](const auto& x, Size a, Size b) {
         return Matrix::joined(std::array{x, Matrix::input(1, x.rows, a)}).sliced(b, 2);
       }},
      {"pad", 5, 0,
       [](const auto& x, Size a, Size b) {
         return x.padded(a, b).transposed().padded(b, a).transposed();
       }},
      {"reflect", 8, 0,
       [](const auto& x, Size a, Size b) {
         return Matrix::input(0, x.rows, x.columns + 2).reflected(a, b);
       }},
      {"chain", 2, 6,
       [](const auto& x, Size a, Size b) {
         return x.transposed().flat().repeated(a).flipped().rolled(b).flipped().sliced(0, 2);
       }},
  };
}

TEST_CASE("common patterns fold with no guard, and to the same code whatever the first call") {
  for (const Pattern& pattern : patterns()) {
    CAPTURE(pattern.name);
    std::optional<Digest> key;
    for (const Integers& first :
         {Integers{5, 7, 3, 2}, {1, 1, 1, 1}, {0, 0, 0, 0}, {9, 2, 40, 0}}) {
      Tape tape;
      const Tape::Recording recording(tape);
      const std::vector<Size> n = extents_for(first);
      Move move = pattern.make(Matrix::input(0, n[0], n[1]), n[2], n[3]).stored();
      std::size_t statements = 0;
      for (const Nest& nest : move.nests) statements += count_statements(nest);
      CHECK(statements == pattern.statements);
      CHECK(count_of(Op::quotient, move) + count_of(Op::remainder, move) == pattern.divisions);
      CHECK(count_of(Op::select, move) + count_of(Op::clamp, move) == 0);

      const Interpreter interpreter(move);
      for (std::int64_t call = 0; call < 81; ++call) {
        const Integers other{call % 3, call / 3 % 3 * 50, call / 9 % 3, call / 27 * 7};
        REQUIRE(interpreter.replay().failed_guard(other.data()) == "");
      }
      Spec spec;
      for (Nest& nest : move.nests) {
        for_each_statement(nest, [&](Statement& statement) { spec.add(statement.code, 64); });
      }
      const Digest own = spec.bind(Baking::fixed_numbers).key;
      CHECK(own == key.value_or(own));
      key = own;
    }
  }
}

TEST_CASE("a concat of many pieces is a copy for each, whichever are empty") {
  constexpr std::size_t count = 40;
  Integers lengths(count);
  for (std::size_t k = 0; k < count; ++k) lengths[k] = k % 3;
  Tape tape;
  const Tape::Recording recording(tape);
  std::vector<Matrix> pieces;
  for (const Size length : extents_for(lengths)) {
    pieces.push_back(Matrix::input(static_cast<std::uint32_t>(pieces.size()), 1, length));
  }
  const Move move = Matrix::joined(pieces).stored();
  CHECK_FALSE(tape.has_pins());
  CHECK(move.nests.size() == count);
  CHECK(count_of(Op::load, move) == count);

  Interpreter interpreter(move);
  CHECK(interpreter.replay().steps() < 6 * count);
  Integers expected;
  for (std::size_t k = 0; k < count; ++k) {
    lengths[k] = k * k % 4;
    for (std::int64_t at = 0; at < lengths[k]; ++at) expected.push_back(element_of(k, at));
  }
  CHECK(interpreter.run(lengths, lengths) == expected);
}

}  // namespace
}  // namespace ixjit::varying
