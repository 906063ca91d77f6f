// Compiles a few expressions, checks every element of each result against plain C++, and times
// each beside a copy of as many bytes.

#include <cstdint>
#include <cstdio>
#include <fmt/core.h>
#include <functional>
#include <ixjit/internal/calls.hpp>
#include <ixjit/ixjit.hpp>
#include <stdexcept>
#include <vector>

#include "tools/workload/operands.hpp"
#include "tools/workload/race.hpp"
#include "tools/workload/survey.hpp"
#include "tools/workload/table.hpp"

namespace ix = ixjit;

namespace {

/// Operands, by their place in the expression, read as flat arrays.
struct Data {
  const std::vector<ix::Tensor>& inputs;

  float x(std::size_t operand, std::int64_t at) const {
    return static_cast<const float*>(inputs[operand].data())[at];
  }
  std::int64_t index(std::size_t operand, std::int64_t at) const {
    return static_cast<const std::int64_t*>(inputs[operand].data())[at];
  }
};

struct Example {
  const char* expression;
  std::vector<ix::tools::OperandSpec> operands;
  ix::Dims shape;  ///< of the result: rows and columns
  std::function<float(const Data&, std::int64_t row, std::int64_t column)> expected;
};

std::vector<Example> examples() {
  const auto f32 = [](const char* name, const ix::Dims& shape) {
    return ix::tools::OperandSpec{name, {ix::DType::f32, shape}};
  };
  const ix::tools::OperandSpec ids{
      "i", {ix::DType::i64, {65536}}, {ix::tools::Fill::Kind::uniform, 100000}};
  return {
      {"x[:, 2:5]",
       {f32("x", {2000000, 8})},
       {2000000, 3},
       [](const Data& d, auto row, auto column) { return d.x(0, row * 8 + 2 + column); }},
      {"x.T",
       {f32("x", {3000, 2000})},
       {2000, 3000},
       [](const Data& d, auto row, auto column) { return d.x(0, column * 2000 + row); }},
      {"concat([a, b], axis=1)",
       {f32("a", {1000000, 3}), f32("b", {1000000, 1})},
       {1000000, 4},
       [](const Data& d, auto row, auto column) {
         return column < 3 ? d.x(0, row * 3 + column) : d.x(1, row);
       }},
      {"pad(x, [[0, 0], [1, 1]])",
       {f32("x", {100000, 56})},
       {100000, 58},
       [](const Data& d, auto row, auto column) {
         return column == 0 || column == 57 ? 0 : d.x(0, row * 56 + column - 1);
       }},
      {"flip(x[i, :64], axis=1)",
       {f32("x", {100000, 128}), ids},
       {65536, 64},
       [](const Data& d, auto row, auto column) {
         return d.x(0, d.index(1, row) * 128 + 63 - column);
       }},
  };
}

bool is_right(const Example& example, const Data& data, const ix::Tensor& result) {
  if (result.shape() != example.shape) return false;
  const auto* found = static_cast<const float*>(result.data());
  for (std::int64_t row = 0; row < example.shape[0]; ++row) {
    for (std::int64_t column = 0; column < example.shape[1]; ++column) {
      if (*found++ != example.expected(data, row, column)) return false;
    }
  }
  return true;
}

std::vector<std::string> show(const ix::Runtime& runtime, ix::tools::ThreadTeam& team,
                              const Example& example) {
  const ix::tools::Workload workload{.expr = example.expression, .operands = example.operands};
  ix::tools::Call call = ix::tools::make_call(runtime, workload);
  const double compile = ix::tools::seconds_of([&] { ix::plan_like(call.function, call.inputs); });
  call.out = call();
  if (!is_right(example, {call.inputs}, call.out[0])) {
    throw std::runtime_error(fmt::format("{} gave a wrong result", example.expression));
  }

  const std::int64_t bytes = ix::tools::survey(runtime, workload, call).bytes;
  ix::tools::Race race(runtime,
                       {[&] { call(); }, ix::tools::make_plain_copy(runtime, team, bytes)});
  race.run();
  const auto speed = [&](std::size_t contender) {
    return fmt::format("{:.1f}", static_cast<double>(bytes) / race.seconds(contender) / 1e9);
  };
  return {example.expression, to_string(call.out[0].type()),
          "correct",          ix::tools::spell_seconds(compile),
          speed(0),           speed(1)};
}

}  // namespace

int main() {
  try {
    const ix::Runtime runtime({.cache_size = 0});  // With no disk cache, each one really compiles.
    const int threads = runtime.options().threads.value_or(1);
    ix::tools::ThreadTeam team(threads);
    ix::tools::Table table{{"expression", "result", "check", "compile", "GB/s", "copy GB/s"}};
    for (const Example& example : examples()) table.push_back(show(runtime, team, example));
    fmt::print("ixjit {}, CPU threads: {}\n\n{}", ix::version(), threads,
               ix::tools::aligned(table, 3));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "demo: %s\n", error.what());
    return 1;
  }
}
