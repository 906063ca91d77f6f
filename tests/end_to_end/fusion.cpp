// What fusion promises, judged by a Plan's counters and by its results.

#include <cstring>
#include <doctest/doctest.h>
#include <fstream>
#include <ixjit/operations.hpp>
#include <nlohmann/json.hpp>

#include "tests/reference/values.hpp"
#include "tests/support/generator/draft.hpp"
#include "tests/support/judge.hpp"
#include "tests/support/target.hpp"

namespace support {
namespace {

ixjit::Plan plan_for(const std::string& text, const std::vector<std::string>& spelled_types) {
  std::vector<ixjit::TensorType> types;
  for (const std::string& spelled : spelled_types) types.push_back(ixjit::parse_type(spelled));
  return targets()[0].runtime.jit(text).plan(types);
}

/// Checks the result of a long expression, and that it took only a few kernels.
void check_long(const Trial& trial, std::uint64_t most_compiles) {
  const ixjit::Runtime runtime = fresh_runtime();
  CHECK_VERDICT(judge(runtime, trial, arrange_plainly(trial)));
  CHECK(runtime.stats().compiles <= most_compiles);
}

}  // namespace

TEST_CASE("each chain workload is one kernel that stores no intermediate") {
  std::ifstream file(IXJIT_SOURCE_DIR "/bench/workloads.jsonl");
  int chains = 0;
  for (std::string line; std::getline(file, line);) {
    const auto workload = nlohmann::json::parse(line);
    const std::string name = workload.at("name");
    if (!name.starts_with("chain/")) continue;
    ++chains;
    INFO(name);
    const ixjit::Function function =
        targets()[0].runtime.jit(workload.at("expr").get<std::string>());
    std::vector<ixjit::TensorType> types;
    ixjit::PlanOptions options;
    std::size_t index_bytes = 0;
    for (const std::string& operand : function.operands()) {
      if (workload.value("out", "") == operand) options.in_place = {types.size()};
      const auto& described = workload.at("operands").at(operand);
      types.push_back(ixjit::parse_type(described.at("type").get<std::string>()));
      if (described.contains("fill")) index_bytes += 8 * element_count(types.back().shape);
    }
    const ixjit::Plan plan = function.plan(types, options);
    CHECK(plan.kernels() == 1);
    // A scatter may group its indices, which takes a few copies of them.
    CHECK(plan.workspace_bytes() <= (options.in_place.empty() ? 0 : 4 * index_bytes));
  }
  CHECK(chains > 0);
}

TEST_CASE("these chains are one launch with no workspace") {
  const std::vector<std::pair<std::string, std::vector<std::string>>> chains{
      {"slice_grad(g, [64, 100], axes=[1], starts=[10], ends=[60])", {"f32[64,50]"}},
      {"slice_grad(g, [9, 40, 50], starts=[1, 2, 3], ends=[8, 30, 40])", {"f16[7,28,37]"}},
      {"slice_grad(g, [8, 99], axes=[1], starts=[90], ends=[0], steps=[-3])", {"f32[8,30]"}},
      {"concat_grad(g, [8, 0, 24, 32], axis=1, wanted=[True, True, False, True])", {"f32[99,64]"}},
      {"split(x, 3, axis=1)", {"f16[512,96]"}},
      {"x[i][j]", {"f32[100,16]", "i64[500]", "i32[50]"}},
      {"pad(x[i], [[1, 1], [2, 2]])", {"f32[100,16]", "i64[500]"}},
      {"x[i // 16, i % 16]", {"f32[100,16]", "i64[500]"}},
      {"w[:, None] * x[i]", {"f32[500]", "f32[100,16]", "i64[500]"}},
      {"astype(transpose(x, [2, 0, 1]), 'bf16')", {"u8[60,80,3]"}},
      {"vjp([x[:, :8], x[:, 8:40]], [x], [g, h])", {"f32[50,64]", "f32[50,8]", "f32[50,32]"}},
      {"reshape(transpose(x, [0, 1, 4, 2, 3]), [2, 32, 9, 9])[:, 3:21]", {"f32[2,4,9,9,8]"}},
      {"sliding_window_view(pad(x, [[0, 0], [4, 4]]), [32], axis=[1])[arange(9), o]",
       {"u8[9,32]", "i64[9]"}},
  };
  for (const auto& chain : chains) {
    INFO(chain.first);
    const ixjit::Plan plan = plan_for(chain.first, chain.second);
    CHECK(plan.kernels() == 1);
    CHECK(plan.workspace_bytes() == 0);
  }
}

TEST_CASE("a slice of a concat reads only the pieces that it keeps") {
  if (!testing_cpu()) return;
  const Array kept = reference::arange(100, DType::f32);
  const auto pages = map_guarded_pages(1);
  // Only the guard page is there: to read a dropped piece is to crash.
  const ixjit::Tensor dropped(pages.get() + whole_pages(1), {DType::f32, {100}});
  const ixjit::Function function = targets()[0].runtime.jit("concat([a, b, c])[110:190]");
  const ixjit::Tensor result =
      function({dropped, {kept.bytes.data(), {DType::f32, {100}}}, dropped})[0];
  CHECK(std::memcmp(result.data(), kept.element(10), 80 * sizeof(float)) == 0);
}

TEST_CASE("200 chained operations") {
  const Array x{reference::arange(6 * 10 * 14, DType::i32)};
  Array value = gather(x, reference::reshape(x.shape, {6, 10, 14}));
  Trial trial{.expression = "x", .operands = {{"x", value}}};
  // Subscripts and `.T` follow their operand, so the text stays within the limit on nesting.
  for (int round = 0; round < 40; ++round) {
    const Shape shape = value.shape;
    trial.expression =
        fmt::format("reshape(roll({}.T[::-1], 1, 1), {})[:, ::-1]", trial.expression, spell(shape));
    value = gather(value, reference::transpose(value.shape, {2, 1, 0}));
    value = gather(value, reference::flip(value.shape, {0}));
    value = gather(value, reference::roll(value.shape, {1}, {1}));
    value = gather(value, reference::reshape(value.shape, shape));
    value = gather(value, reference::flip(value.shape, {1}));
  }
  trial.expected = {value};
  check_long(trial, 20);
}

TEST_CASE("a value that is reused at each of 50 levels") {
  const Array x = reference::arange(101, DType::i32);
  for (const Int shift : {0, 1}) {
    INFO("shift ", shift);
    Array expected = x;
    for (Int level = 0; level < 50; ++level) {
      const Array rolled = gather(expected, reference::roll(x.shape, {shift * (level + 1)}, {0}));
      expected =
          binary(reference::Binary::add, binary(reference::Binary::multiply, expected, x), rolled);
    }
    const ixjit::Runtime runtime = fresh_runtime();
    const ixjit::Function function = runtime.jit([&](const ixjit::Expr& first) {
      ixjit::Expr value = first;
      for (Int level = 0; level < 50; ++level) {
        value = value * first + roll(value, shift * (level + 1));
      }
      return value;
    });
    const Block block(runtime, x.bytes);
    const ixjit::Tensor result =
        function({{block.data(), {DType::i32, x.shape}, tested_device()}})[0];
    Array actual(x.dtype, x.shape);
    runtime.copy_bytes(actual.bytes.data(), result.data(), actual.bytes.size());
    CHECK_VERDICT(difference(actual, expected, Match::bits));
    CHECK(runtime.stats().compiles <= (shift == 0 ? 1 : 50));
  }
}

TEST_CASE("a concat of 10,000 tensors") {
  for (const Int axis : {0, 1}) {
    INFO("axis ", axis);
    Random random(axis);
    Trial trial;
    std::vector<Array> pieces;
    std::vector<std::string> names;
    for (Int k = 0; k < 10'000; ++k) {
      Shape shape{3, 3};
      shape[axis] = random.between(0, 40);
      pieces.push_back(draw_array(random, DType::f32, shape, Flavour::wild));
      trial.operands.push_back({names.emplace_back(fmt::format("x{}", k)), pieces.back()});
    }
    trial.expression = fmt::format("concat([{}], axis={})", join(names), axis);
    trial.expected = {concat(pieces, axis)};

    // They share one block, since a process may have only so many mappings.
    Arrangement arrangement;
    Int bytes = 0;
    for (const Array& piece : pieces) {
      arrangement.inputs.emplace_back(row_major(piece)).offset = bytes;
      bytes += std::ssize(piece.bytes);
    }
    arrangement.block_bytes = {whole_pages(bytes)};
    const ixjit::Runtime runtime = fresh_runtime();
    CHECK_VERDICT(judge(runtime, trial, arrangement));
    CHECK(runtime.stats().compiles <= 8);
  }
}

}  // namespace support
