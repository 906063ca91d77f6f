// What lowering stores, and how its work and workspace grow. Nothing is compiled here.

#include "templates/lowering/lower.hpp"

#include <doctest/doctest.h>
#include <ixjit/operations.hpp>

#include "tests/support/generator/long_program.hpp"
#include "tests/templates/types_only.hpp"

namespace ixjit::testing {
namespace {

using Exprs = std::vector<Expr>;
using Body = std::function<Exprs(const Exprs&)>;

constexpr std::int64_t mebibyte = 1 << 20;

/// With `in_place`, the first result is the first input.
Program lowered(const std::vector<std::string>& types, const Body& body, bool in_place = false) {
  TypesOnly trace;
  trace.set_in_place(in_place);
  Traced traced;
  Exprs inputs;
  for (const std::string& type : types) {
    traced.inputs.push_back(parse_type(type));
    inputs.push_back(trace.add(type));
  }
  traced.results = body(inputs);
  for (const Expr& result : traced.results) {
    traced.result_types.push_back({result.dtype(), result.shape()});
  }
  traced.checks = trace.checks();
  if (in_place) traced.overlaps = {{0, 0, true}};
  return lower(traced);
}

Program lowered(const std::vector<std::string>& types, std::string_view text,
                bool in_place = false) {
  const auto body = [&](const Exprs& inputs) {
    return Exprs{
        Formula(text).evaluate(std::vector<Argument>(inputs.begin(), inputs.end())).tensor()};
  };
  return lowered(types, body, in_place);
}

/// `x = round(x, k)` for each `k`, on the first input.
Body looped(int rounds, const std::function<Expr(const Expr&, const Exprs&, int)>& round) {
  return [=](const Exprs& inputs) {
    Expr x = inputs[0];
    for (int k = 0; k < rounds; ++k) x = round(x, inputs, k);
    return Exprs{x};
  };
}

}  // namespace

TEST_CASE("ten times the operations take at most fifteen times the terms, and no more workspace") {
  std::vector<std::vector<std::string>> mixes{support::round_kinds()};
  for (const std::string& kind : support::round_kinds()) mixes.push_back({kind});
  for (const std::vector<std::string>& kinds : mixes) {
    const bool is_mixed = kinds.size() > 1;
    const auto of_length = [&](std::int64_t operations) {
      support::Random random(3);
      const auto program = support::draw_long_program(random, kinds, operations, is_mixed, 4);
      std::vector<std::string> types;
      for (const auto& input : program.inputs) {
        types.push_back(to_string(TensorType{input.dtype, input.shape}));
      }
      return lowered(types, program.trace);
    };
    const Program brief = of_length(400);
    const Program lengthy = of_length(4000);
    INFO((is_mixed ? "mixed" : kinds[0]));
    CHECK(lengthy.terms_built <= 15 * brief.terms_built);
    CHECK(lengthy.terms_built <= 4000 * 100);
    CHECK(lengthy.workspace_bytes <= 16 * 256);
  }
}

TEST_CASE("a wide concat takes terms in proportion, however it is read") {
  const std::vector<std::function<Expr(const Expr&)>> readers{
      [](const Expr& all) { return all; },
      [](const Expr& all) { return transpose(reshape(all, {4, -1})); },
      [](const Expr& all) { return transpose(reshape(all, {-1, 8})); },
      [](const Expr& all) { return reshape(all, {-1, 5}) * 2; },
      [](const Expr& all) { return roll(all, 7) + flip(all); },
      [](const Expr& all) { return all[arange(100) * 3]; },
  };
  for (const auto& reader : readers) {
    const auto terms_for = [&](std::size_t pieces) {
      return lowered(std::vector<std::string>(pieces, "f32[6]"),
                     [&](const Exprs& xs) { return Exprs{reader(concat(xs))}; })
          .terms_built;
    };
    INFO("reader ", &reader - readers.data());
    CHECK(terms_for(1600) <= 15 * terms_for(160));
  }
}

TEST_CASE("workspace follows what is live") {
  const std::vector<std::string> types{"f32[98304,64]", "i64[400000]", "i64[400000]"};
  const auto messages = [](const Expr& x, const Exprs& in) {
    return index_reduce(x * .5, in[1], x[in[2]], 0, {.reduce = Reduce::add});
  };
  const auto step = [&](const Expr& x, const Exprs& in, int) { return messages(x, in); };
  CHECK(lowered(types, looped(100, step)).workspace_bytes == 2 * 24 * mebibyte);

  const auto sum = [&](const Expr& x, const Exprs& in, int) { return messages(in[0], in) + x; };
  CHECK(lowered(types, looped(100, sum)).workspace_bytes <= 6 * 24 * mebibyte);

  const Body first_rows = [&](const Exprs& in) {
    Expr x = in[0];
    Exprs rows;
    for (int k = 0; k < 100; ++k) rows.push_back((x = messages(x, in))[0]);
    return Exprs{stack(rows)};
  };
  CHECK(lowered(types, first_rows).workspace_bytes <= 4 * 24 * mebibyte);
}

TEST_CASE("a chain of updates in place touches only what it writes") {
  const auto rows = [](const Expr& x, const Exprs&, int k) {
    return update(x, k + 1, x[k] + x[k + 1]);
  };
  const auto columns = [](const Expr& x, const Exprs&, int k) {
    return update(x, {Slice{}, k + 1}, x[{Slice{}, k}] * 2);
  };
  for (const Body& body : {looped(1000, rows), looped(1000, columns)}) {
    const Program program = lowered({"f32[1001,4096]"}, body, true);
    CHECK(program.steps.size() == 1000);
    CHECK(program.workspace_bytes == 0);
  }

  const auto looked_up = [](const Expr& x, const Exprs& in, int) {
    return update(x, in[1], x[in[1]] + x[0]);
  };
  CHECK(lowered({"f32[1001,4096]", "i64[64]"}, looped(100, looked_up), true).workspace_bytes ==
        mebibyte);
}

TEST_CASE("a value is stored where fusing it would cost more") {
  struct Case {
    const char* text;
    std::vector<std::string> types;
    std::size_t steps;
  };
  const std::vector<Case> cases{
      {"t[r, t[r, t[r, c]]]", {"i64[1000,1000]", "i64[500000]", "i64[500000]"}, 3},
      {"x[i][j]", {"f32[100000,64]", "i64[50000]", "i64[20000]"}, 1},
      {"(a / b)[None] + c", {"f32[4096]", "f32[4096]", "f32[1000,4096]"}, 2},
      {"(a * b)[:, None] + c", {"f32[1000]", "f32[1000]", "f32[1000,4096]"}, 1},
      {"concat([a, b, c, d])[i]",
       {"f32[1000000]", "f32[1000000]", "f32[1000000]", "f32[1000000]", "i64[4000000]"},
       2},
      {"concat([a, b, c, d])[i]",
       {"f32[1000000]", "f32[1000000]", "f32[1000000]", "f32[1000000]", "i64[1000]"},
       1},
      {"sliding_window_view(x * 2, 400, 1)[:, ::160]", {"f32[16,64000]"}, 1},
  };
  for (const Case& one : cases) {
    INFO(std::string(one.text), " on ", one.types.back());
    const Program program = lowered(one.types, one.text);
    CHECK(std::ranges::count(program.steps, false, &Step::only_checks) == one.steps);
  }
}

TEST_CASE("a concat under a scatter cuts its rows into pieces") {
  const Program program = lowered({"f16[65536,576]", "i64[4096]", "f16[4096,512]", "f16[4096,64]"},
                                  "index_reduce(cache, slots, concat([a, b], 1), 0)", true);
  REQUIRE(program.steps.size() == 2);
  CHECK(program.workspace_bytes == 0);
  for (const Step& step : program.steps) {
    const Code& code = std::get<Scatter>(step.transfer).code;
    CHECK(std::ranges::count(code, Op::select, &Instruction::op) == 0);
  }
}

TEST_CASE("an index that is expanded gives the scatter of one that is not") {
  const auto text_of = [](std::string_view text, const char* index) {
    const Program program = lowered({"f32[500,4,16]", index, "f32[9000,4,16]"}, text, true);
    return to_string(program);
  };
  const std::string plain = text_of("index_reduce(y, i, v, 0, reduce='add')", "i64[9000]");
  CHECK(text_of("put_along_axis(y, i, v, 0, reduce='add', broadcast=False)",
                "i64[9000,4,16]{1,0,0}") == plain);
  CHECK(text_of("put_along_axis(y, broadcast_to(i[:, None, None], [9000, 4, 16]), v, 0, "
                "reduce='add', broadcast=False)",
                "i64[9000]") == plain);
}

}  // namespace ixjit::testing
