// What tracing alone relies on, when extents and numbers are on a tape.

#include "tests/templates/wandering.hpp"

#include <algorithm>
#include <doctest/doctest.h>
#include <ixjit/internal/recording.hpp>
#include <memory>

#include "sizes/replay.hpp"
#include "sizes/tape.hpp"
#include "tests/templates/types_only.hpp"

namespace ixjit::testing {
namespace {

using Words = std::vector<std::int64_t>;

/// Every mask has one count.
class CountingTrace : public TypesOnly {
 public:
  explicit CountingTrace(Size count) : count_(count) {}

  std::optional<Tally> tally(const Expr& counted) override { return Tally{counted, count_}; }

 private:
  Size count_;
};

void list_extents(const Argument& result, std::vector<Size>& extents) {
  if (result.is_sequence()) {
    for (const Argument& item : result.items()) list_extents(item, extents);
  } else {
    std::ranges::copy(extents_of(result.tensor()), std::back_inserter(extents));
  }
}

/// The extents of all results, or none if it is refused. Without a tape, nothing varies.
std::optional<std::vector<Size>> traced_extents(const Formula& formula,
                                                const std::vector<WanderingOperand>& operands,
                                                std::int64_t count, Tape* tape) try {
  const auto take = [&](std::int64_t word, bool varies, bool is_extent) {
    const Size size = tape != nullptr && varies ? tape->input(word, "w") : Size(word);
    if (is_extent) REQUIRE((size >= 0 && size < 100));
    return size;
  };
  CountingTrace trace(take(count, true, true));
  std::vector<Argument> arguments;
  for (const WanderingOperand& operand : operands) {
    Shape words;
    for (std::size_t k = 0; k < operand.words.size(); ++k) {
      words.push_back(take(operand.words[k], operand.varies[k], operand.dtype.has_value()));
    }
    arguments.push_back(operand.dtype
                            ? Argument(trace.input(arguments.size(), *operand.dtype, words, "x"))
                            : Argument(operand.number(words[0])));
  }
  std::vector<Size> extents;
  list_extents(formula.evaluate(arguments), extents);
  return extents;
} catch (const Error& error) {
  CHECK_MESSAGE(error.kind() != ErrorKind::runtime, std::string(error.what()));
  return std::nullopt;
}

Words tape_inputs(const std::vector<WanderingOperand>& operands, std::int64_t count) {
  Words inputs{count};
  for (const WanderingOperand& operand : operands) {
    for (std::size_t k = 0; k < operand.words.size(); ++k) {
      if (operand.varies[k]) inputs.push_back(operand.words[k]);
    }
  }
  return inputs;
}

/// A trace that is reused must give the shapes of a trace on plain numbers, and refuse what it
/// does.
void check_plans(const WanderingCase& row, int calls) {
  INFO(row.text);
  const Formula formula(row.text);
  std::mt19937 random(1);
  std::vector<Replay> plans;
  for (int call = 0; call < calls; ++call) {
    Letters letters(random);
    const std::vector<WanderingOperand> operands = draw_operands(row, letters);
    const std::int64_t count = letters["count"];
    const Words inputs = tape_inputs(operands, count);
    const auto expected = traced_extents(formula, operands, count, nullptr);

    Words words;
    const auto serves = [&](const Replay& plan) {
      words.resize(plan.words());
      return plan.run(inputs.data(), words.data());
    };
    if (std::ranges::none_of(plans, serves)) {
      Tape tape;
      const Tape::Recording recording(tape);
      const auto extents = traced_extents(formula, operands, count, &tape);
      REQUIRE_EQ(extents.has_value(), expected.has_value());
      if (!extents) continue;
      REQUIRE_FALSE(tape.has_pins());
      REQUIRE(serves(plans.emplace_back(tape, *extents)));
    }
    REQUIRE(expected.has_value());
    words.resize(expected->size());
    REQUIRE_EQ(words, Words(expected->begin(), expected->end()));
  }
  CHECK_GE(plans.size(), 1);
  CHECK_LE(plans.size(), row.most_plans);
}

TEST_CASE("no operation or gradient pins a number, and a few traces serve all of them") {
  for (const WanderingCase& row : wandering_cases()) {
    SUBCASE(row.text.c_str()) { check_plans(row, 300); }
  }
}

TEST_CASE("one trace joins 200 pieces of any lengths") {
  check_plans(wandering_pieces(200, "concat(", ")"), 10);
}

TEST_CASE("one trace differentiates the pieces of a split, whichever are empty") {
  WanderingCase row{.operands = "f32[99,m] ", .most_plans = 1};
  std::string lengths;
  for (int k = 0; k < 12; ++k) {
    lengths += ", n" + std::to_string(k);
    row.operands += "n" + std::to_string(k) + " ";
  }
  row.text = "lambda x" + lengths + ": vjp(split(x, [-1" + lengths + "]), x, [1] * 13)";
  check_plans(row, 100);
}

TEST_CASE("a number that varies is refused by a dtype that cannot hold it") {
  check_plans({"lambda i, t: i + t * 30", "i8[n] t", 1}, 100);
  check_plans({"lambda i, t: i + t", "u64[n] t", 1}, 100);
  check_plans({"lambda i, a: i < a * 5", "i32[n] a", 1}, 100);
  check_plans({"lambda i, t: i + t * 2**60", "i64[n] t", 3}, 100);
}

TEST_CASE("a recording is differentiated on a later tape, for any sizes") {
  const auto forward_tape = std::make_shared<Tape>();
  std::optional<Recording> recorded;
  {
    const Tape::Recording recording(*forward_tape);
    const Size rows = forward_tape->input(5, "rows");
    const Size cut = forward_tape->input(2, "cut");
    REQUIRE((rows >= 0 && cut >= 0));
    TypesOnly trace;
    const Expr x = trace.input(0, DType::f32, {rows, 3}, "x");
    const Expr top = x[Slice{.stop = integer_scalar(cut)}];
    recorded.emplace(std::vector{x}, std::vector{concat({top * top, x})});
  }

  Tape tape;
  const Tape::Recording recording(tape);
  const std::vector numbers{tape.input(7, "rows"), tape.input(4, "cut")};
  tape.adopt(forward_tape, numbers);
  const BackwardPass pass = recorded->backward({0}, {0});
  TypesOnly trace;
  const std::vector inputs{trace.input(0, DType::f32, {tape.input(11, "g"), 3}, "g"),
                           trace.input(1, DType::f32, {tape.input(7, "x"), 3}, "x")};
  const Replay plan(tape, extents_of(pass.recording.replay(inputs).at(0)));
  CHECK_FALSE(tape.has_pins());

  Words words(plan.words());
  for (const Words& call : {Words{0, 0, 0, 0}, Words{1, 9, 2, 1}, Words{40, 1, 41, 40}}) {
    CHECK(plan.run(call.data(), words.data()));
    CHECK_EQ(words[0], call[0]);
  }
  CHECK_FALSE(plan.run(Words{40, 1, 42, 40}.data(), words.data()));
}

}  // namespace
}  // namespace ixjit::testing
