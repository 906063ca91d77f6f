#include <ixjit/internal/calls.hpp>

#include "tests/runtime/call/cpu/allocations.hpp"
#include "tests/runtime/host_tensors.hpp"

using namespace ixjit;
using namespace host;

namespace {

std::vector<TensorType> parsed(std::initializer_list<std::string_view> texts) {
  std::vector<TensorType> types;
  for (const std::string_view text : texts) types.push_back(parse_type(text));
  return types;
}

Ints counting_for(const TensorType& type) { return counting(element_count(type.shape)); }

/// So that what it compiles can be counted.
Runtime uncached() { return Runtime({.cache_size = 0, .threads = 1}); }

}  // namespace

TEST_CASE("a plan with named extents runs at any of them, and neither compiles nor allocates") {
  const Runtime runtime = uncached();
  const Plan append =
      runtime.jit("concat([k, n], 1)")
          .plan(parsed({"i32[b,t,5]", "i32[b,1,5]"}), {.extents = {{"t", 0, 5000}, {"b", 1, 32}}});
  REQUIRE(append.extents().size() == 2);
  CHECK(append.extents()[0].name == "b");
  CHECK(append.extents()[1].most == 5000);
  CHECK(to_string(append.inputs()[0]) == "i32[b,t,5]");
  CHECK(to_string(append.results()[0]) == "i32[b,?,5]");

  const Stats before = runtime.stats();
  for (const std::array<std::int64_t, 2> sizes :
       {std::array<std::int64_t, 2>{1, 0}, {1, 1}, {2, 2}, {3, 77}, {32, 5000}, {1, 4999}}) {
    const auto [b, t] = sizes;
    const Plan::Operands operands = append.at(sizes);
    REQUIRE(operands.results[0].shape == Dims{b, t + 1, 5});
    const Ints k = counting_for(operands.inputs[0]);
    const Ints n(b * 5, -1);
    Ints expected;
    for (std::int64_t row = 0; row < b; ++row) {
      expected.insert(expected.end(), k.begin() + row * t * 5, k.begin() + (row + 1) * t * 5);
      expected.insert(expected.end(), 5, -1);
    }
    Ints y(expected.size());
    const std::size_t allocated = allocations::count;
    append.run({k.data(), n.data()}, {y.data()}, {.extents = sizes});
    CHECK(allocations::count == allocated);
    CHECK(y == expected);
  }
  CHECK(runtime.stats().compiles == before.compiles);
  CHECK(runtime.stats().plans == before.plans);
}

TEST_CASE("a plan tells the workspace for given extents, and one that serves them all") {
  const Plan plan = uncached().jit("flip(x)").plan(parsed({"i32[n]"}),
                                                   {.in_place = {0}, .extents = {{"n", 0, 9000}}});
  CHECK(plan.at({100}).workspace_bytes < 1000);
  CHECK(plan.at({9000}).workspace_bytes >= 36000);
  CHECK(plan.workspace_bytes() == plan.at({9000}).workspace_bytes);

  std::vector<std::byte> memory(plan.workspace_bytes());
  for (const std::int64_t length : {0, 1, 2, 100, 9000}) {
    Ints x = counting(length);
    const Ints flipped(x.rbegin(), x.rend());
    const std::size_t before = allocations::count;
    plan.run({x.data()}, {x.data()}, {.workspace = memory, .extents = {&length, 1}});
    CHECK(allocations::count == before);
    CHECK(x == flipped);
  }
  Ints x = counting(9000);
  const std::int64_t length = 9000;
  const Context cramped{.workspace = std::span(memory).first(1000), .extents = {&length, 1}};
  CHECK_REFUSED(plan.run({x.data()}, {x.data()}, cramped), "the workspace has 1000 bytes");
}

TEST_CASE("strides may be names, and a result's layout may leave an extent unknown") {
  const Plan plan = uncached().jit("x[1:]").plan(
      parsed({"i32[m,n]{1,m}"}), {.results = parsed({"i32[?,n]{4,1}"}), .extents = {{"m", 2, 9}}});
  const Ints x = counting(6);
  Ints y(8, -1);
  std::array<std::int64_t, 2> sizes{3, 2};
  CHECK(to_string(plan.at(sizes).results[0]) == "i32[2,2]{4,1}");
  plan.run({x.data()}, {y.data()}, {.extents = sizes});
  CHECK(y == Ints{1, 4, -1, -1, 2, 5, -1, -1});
  sizes[1] = 5;
  CHECK_REFUSED(plan.run({x.data()}, {y.data()}, {.extents = sizes}), "elements may overlap");
}

TEST_CASE("a run is held to the ranges, and to the overlaps of its own extents") {
  const Function flipped = uncached().jit("flip(x)");
  const Plan plan = flipped.plan(parsed({"i32[n]"}), {.extents = {{"n", 2, 8}}});
  Ints x = counting(12);
  const auto run = [&](const std::vector<std::int64_t>& sizes) {
    plan.run({x.data()}, {&x[4]}, {.extents = sizes});
  };
  run({4});
  CHECK(x[4] == 3);
  CHECK_REFUSED(run({5}), "result 0 overlaps input 0");
  CHECK_REFUSED(run({1}), "n is 1, but the plan is for 2 to 8");
  CHECK_REFUSED(run({}), "got 0 extents, but the plan names 1: n");
  CHECK_REFUSED(plan.at({9}), "n is 9");
  CHECK_REFUSED(flipped.plan(parsed({"i32[4]"})).at({4}), "got 1 extent, but the plan names 0");
  CHECK_REFUSED(flipped({{x.data(), parse_type("i32[n]")}}), "only plan and infer take a named");
  CHECK(to_string(flipped.infer(parsed({"i32[n,2]{1,n}"}))[0]) == "i32[?,2]");
}

TEST_CASE("a bad index is reported with the extents of the run that met it") {
  const Plan plan = uncached().jit("x[i]").plan(parsed({"i32[n]", "i32[a,b]"}));
  const Ints x = counting(7), i{0, 1, 2, 3, 7, 5};
  Ints y(6);
  const std::array<std::int64_t, 3> sizes{7, 2, 3};
  const auto run = [&] { plan.run({x.data(), i.data()}, {y.data()}, {.extents = sizes}); };
  CHECK(doctest::String(refusal(run, ErrorKind::index).c_str()) ==
        doctest::Contains("index 7 at i[1, 1] is out of range for axis 0 of extent 7"));
}

TEST_CASE("ranges that are malformed, or in which the function fails, are refused") {
  const Runtime runtime = uncached();
  const Function joined = runtime.jit("concat([x, y], 1)");
  const std::vector<TensorType> types = parsed({"i32[b,2]", "i32[b,3]"});
  CHECK_REFUSED(joined.plan(types, {.extents = {{"c", 1, 2}}}), "no type has that name");
  CHECK_REFUSED(joined.plan(types, {.extents = {{"b", 3, 2}}}), "the range of b is 3 to 2");
  CHECK_REFUSED(joined.plan(types, {.extents = {{"b"}, {"b"}}}), "two ranges for b");
  CHECK_REFUSED(joined.plan(parsed({"i32[b,?]", "i32[b,3]"})), "give that extent a name");
  CHECK_REFUSED(joined.plan(parsed({"i32[a,2]", "i32[b,3]"})), ", which the ranges include)");
  CHECK_REFUSED(runtime.jit("x[x > 0]").plan(parsed({"i32[n]"})), "depends on a mask's data");

  const Function pinning = runtime.jit([](const Expr& x) { return x + x.extent(0); });
  CHECK_REFUSED(pinning.plan(parsed({"i32[n]"})), "more than 128 plans");
  CHECK(pinning.plan(parsed({"i32[n]"}), {.extents = {{"n", 1, 8}}}).kernels() == 1);
}

TEST_CASE("a few plans cover the default ranges, and calls in them then compile nothing") {
  struct Case {
    const char* text;
    std::vector<TensorType> types;
  };
  const std::vector<Case> cases{
      {"concat([k, n], 1)", parsed({"f16[b,t,40]", "f16[b,1,40]"})},
      {"take(x, i, 0)", parsed({"f32[1000,64]", "i64[b]"})},
      {"take(x, i, 0)", parsed({"f32[b,t]", "i32[b]"})},
      {"x[:, ::2] * 2", parsed({"f32[b,t]"})},
      {"x[:, -24:]", parsed({"f32[b,t,8]"})},
      {"roll(x.T, 3)", parsed({"f32[b,t]"})},
      {"pad(x, 2)", parsed({"u8[b,t]"})},
      {"concat([x, y, x, z])", parsed({"f32[b]", "f32[t]", "f32[t]"})},
      {"index_reduce(y, i, v, 0, reduce='add')", parsed({"f32[5000,16]", "i64[t]", "f32[t,16]"})},
      {"index_reduce(y, i, v, 0)", parsed({"f32[b,16]", "i64[t]", "f32[t,16]"})},
      {"compact(x, x > 0, 10)", parsed({"f32[t]"})},
  };
  // All zeros, which as an index is always in range.
  const std::vector<std::int64_t> zeros(std::size_t{8} << 20);
  for (const auto& [text, types] : cases) {
    const std::string source = text;
    CAPTURE(source);
    const Runtime runtime({.cache_size = 0, .threads = 2});
    const Function function = runtime.jit(text);
    const Plan plan = function.plan(types);
    CHECK(runtime.stats().plans <= 32);
    const std::uint64_t compiles = runtime.stats().compiles;
    for (const auto& [b, t] : {std::pair{1, 1},
                               {1, 2},
                               {2, 1},
                               {2, 2},
                               {7, 30},
                               {64, 64},
                               {1, 9000},
                               {9000, 3},
                               {300, 1000},
                               {2, 300000}}) {
      std::vector<std::int64_t> sizes;
      for (const ExtentRange& range : plan.extents()) sizes.push_back(range.name == "b" ? b : t);
      std::vector<Tensor> inputs;
      for (const TensorType& type : plan.at(sizes).inputs) inputs.emplace_back(zeros.data(), type);
      CHECK(function(inputs)[0].type() == plan.at(sizes).results[0]);
    }
    CHECK(runtime.stats().compiles == compiles);
  }
}

TEST_CASE("precompiling a range covers every count of a mask") {
  const Runtime runtime = uncached();
  const Function kept = runtime.jit("x[x < limit]");
  precompile(kept, parsed({"i32[n]", "i32[]"}), {.extents = {{"n", 1, 100000}}});
  const std::uint64_t compiles = runtime.stats().compiles;
  for (const std::int32_t length : {1, 2, 5000, 100000}) {
    for (const std::int32_t count : {0, 1, length / 2, length}) {
      Ints x = counting(length), limit{count};
      CHECK(ints_of(kept({view(x), view(limit, {})})[0]) == counting(count));
    }
  }
  CHECK(runtime.stats().compiles == compiles);
}
