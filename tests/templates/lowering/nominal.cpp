// Lowering on a Tape: what it pins, guards and chooses when extents vary.

#include "templates/lowering/nominal.hpp"

#include <algorithm>
#include <doctest/doctest.h>
#include <map>
#include <regex>

#include "sizes/replay.hpp"
#include "sizes/tape.hpp"
#include "templates/lowering/lower.hpp"
#include "tests/templates/types_only.hpp"

namespace ixjit::testing {
namespace {

using Values = std::vector<std::int64_t>;

/// Lowers text on types whose names a, b, c and so on are the inputs of a Tape.
struct Varying {
  Varying(std::string_view text, const std::vector<std::string>& types, const Values& values) {
    std::map<std::int64_t, Size> extents;
    for (const std::int64_t value : values) {
      const std::string name(1, static_cast<char>('a' + extents.size()));
      const Size extent = extents[named_extent(name)] = tape.input(value, name);
      REQUIRE((extent >= 0 && extent <= 1 << 20));
    }
    TypesOnly trace;
    Traced traced;
    std::vector<Argument> operands;
    for (const std::string& spelled : types) {
      SizedType& type = traced.inputs.emplace_back(parse_type(spelled));
      for (Size& extent : type.shape) extent = extent < 0 ? extents.at(extent) : extent;
      operands.emplace_back(trace.input(operands.size(), type.dtype, type.shape, "x"));
    }
    const Expr result = Formula(text).evaluate(operands).tensor();
    traced.results = {result};
    traced.result_types = {{result.dtype(), shape_of(result)}};
    traced.checks = trace.checks();
    program = lower(traced);
    replay = Replay(tape, {&program.workspace_bytes, 1});
  }

  /// None if they fail a guard.
  std::optional<std::int64_t> workspace_at(const Values& values) const {
    Values words(replay.words());
    return replay.run(values.data(), words.data()) ? std::optional(words[0]) : std::nullopt;
  }

  std::ptrdiff_t check_steps() const {
    return std::ranges::count(program.steps, true, &Step::only_checks);
  }

  Tape tape;
  Tape::Recording recording{tape};
  Program program;
  Replay replay;
};

}  // namespace

TEST_CASE("a nominal value keeps to the guards, and ignores this call") {
  for (const std::int64_t value : {2, 20}) {
    Tape tape;
    const Tape::Recording recording(tape);
    const Size n = tape.input(value * 1000, "n");
    const Size t = tape.input(value, "t");
    const Size few = tape.input(value, "few");
    REQUIRE((t >= 0 && t <= n && few <= 24));
    CHECK(nominal(4 * n) == 4 * nominal(n));
    CHECK(nominal(n - t) > 100);
    CHECK(nominal(n) < 2000);
    CHECK(nominal(few) == 24);
  }
}

TEST_CASE("the steps for varying extents do not depend on the call that they were made in") {
  const std::vector<std::pair<const char*, std::vector<std::string>>> cases{
      {"t[r, t[r, t[r, c]]]", {"i64[a,a]", "i64[b]", "i64[b]"}},
      {"x[i][j]", {"f32[a,64]", "i64[b]", "i64[b]"}},
      {"(p / q)[None] + r", {"f32[a]", "f32[a]", "f32[b,a]"}},
      {"concat([p, q, p, q])[i]", {"f32[a]", "f32[b]", "i64[b]"}},
      {"concat([p, q], 1)[i]", {"f32[9,a]", "f32[9,b]", "i64[a]"}},
      {"flip(x[i], 0)", {"f32[a,4]", "i64[b]"}},
      {"gather_nd(x, i)", {"f32[a,a]", "i64[b,2]"}},
      {"index_reduce(y, i, y[i] * 2, 0, reduce='add') + 1", {"f32[a,16]", "i64[b]"}},
  };
  for (const auto& [text, types] : cases) {
    const std::string source = text;
    CAPTURE(source);
    std::vector<std::string> programs;
    for (const Values& values : {Values{3, 5}, {200000, 7}, {7, 200000}}) {
      const Varying lowered(text, types, values);
      CHECK(!lowered.tape.has_pins());
      CHECK(lowered.workspace_at({1000, 3000}));
      // The text shows each Size as it is in this call.
      programs.push_back(std::regex_replace(to_string(lowered.program), std::regex("[0-9]+"), "N"));
    }
    CHECK(programs[0] == programs[1]);
    CHECK(programs[0] == programs[2]);
  }
}

TEST_CASE("a check rides in a step only for calls in which that step runs") {
  const std::vector<std::string> types{"f32[9,a]", "i64[b]"};
  {
    const Varying rows("x[i]", types, {4, 5});
    CHECK(rows.check_steps() == 0);
    CHECK(rows.workspace_at({1, 0}));
    CHECK(!rows.workspace_at({0, 5}));
  }
  CHECK(Varying("x[i]", types, {0, 5}).check_steps() == 1);
  // In this call the slice takes all of the index, but not in all that would pass.
  const Varying front("x[i][:8]", types, {4, 5});
  CHECK((front.check_steps() == 1 || !front.workspace_at({4, 9})));
}

TEST_CASE("values of varying size take turns in the workspace") {
  std::string text = "x";
  for (int round = 0; round < 20; ++round) {
    text.insert(0, "index_reduce(").append("[1:], i, 1, 0, reduce='add')");
  }
  const Varying chain(text, {"i32[a,64]", "i64[b]"}, {100, 5});
  for (const std::int64_t rows : {50, 100000}) {
    const std::int64_t bytes = chain.workspace_at({rows, 7}).value_or(0);
    CHECK(bytes == ((rows - 1) + (rows - 2)) * 256);
  }
}

}  // namespace ixjit::testing
