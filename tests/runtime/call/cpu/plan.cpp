#include <ixjit/internal/calls.hpp>

#include "tests/runtime/c/owned.hpp"
#include "tests/runtime/call/cpu/allocations.hpp"
#include "tests/runtime/host_tensors.hpp"

using namespace ixjit;
using namespace host;

namespace {

const TensorType four_ints{DType::i32, {4}};

}  // namespace

TEST_CASE("given its workspace, at any address, a plan allocates nothing") {
  for (const std::int64_t length : {100, 1 << 20}) {
    const Plan plan =
        Runtime({.threads = 2}).jit("flip(x)").plan({{DType::i32, {length}}}, {.in_place = {0}});
    REQUIRE(plan.workspace_bytes() > 0);
    std::vector<std::byte> memory(plan.workspace_bytes() + 3);
    const Context context{.workspace = std::span(memory).subspan(3)};
    Ints x = counting(length);
    const Ints flipped(x.rbegin(), x.rend());
    const std::size_t before = allocations::count;
    plan.run({x.data()}, {x.data()}, context);
    CHECK(allocations::count == before);
    CHECK(x == flipped);
    plan.run({x.data()}, {x.data()});
    CHECK(allocations::count > before);
    CHECK(x[1] == 1);
  }
}

TEST_CASE("a plan that is run from C allocates nothing either") {
  Ints x = counting(1 << 20), flipped(x.size());
  const owned::Int32Tensor type(x);
  const auto plan = owned::plan("flip(x)", {type});
  const auto serially = [](void* /*user*/, std::int64_t count, ixjit_task task, void* job) {
    while (count-- > 0) task(job, count);
  };
  const ixjit_context context{.size = sizeof context, .parallel_for = serially};
  const void* input = x.data();
  void* result = flipped.data();
  const std::size_t before = allocations::count;
  const ixjit_status status = ixjit_plan_run(plan.get(), &input, 1, &result, 1, &context);
  CHECK(allocations::count == before);
  CHECK(status == IXJIT_OK);
  CHECK(flipped.front() == x.back());
}

TEST_CASE("a plan refuses pointers that break its terms") {
  const Function flipped = Runtime().jit("flip(x)");
  alignas(16) std::array<std::int32_t, 12> memory{};
  std::int32_t* x = memory.data();
  const Plan apart = flipped.plan({four_ints}, {.alignment = 8});
  apart.run({x}, {x + 4});
  CHECK_REFUSED(apart.run({nullptr}, {x}), "input 0 is null");
  CHECK_REFUSED(apart.run({x}, {x + 5}), "alignment of 8");
  CHECK_REFUSED(apart.run({x}, {x + 2}), "result 0 overlaps input 0");
  CHECK_REFUSED(apart.run({x}, {x}), "result 0 overlaps input 0");
  CHECK_REFUSED(apart.run({x, x}, {x + 4}), "got 2 inputs");

  const Plan in_place = flipped.plan({four_ints}, {.in_place = {0}});
  CHECK_REFUSED(in_place.run({x}, {x + 4}), "pointers differ");
  Ints room(in_place.workspace_bytes());
  const std::span<std::byte> workspace = std::as_writable_bytes(std::span(room));
  CHECK_REFUSED(
      in_place.run({x}, {x}, {.workspace = workspace.first(in_place.workspace_bytes() - 1)}),
      "the plan needs");
  CHECK_REFUSED(in_place.run({&room[8]}, {&room[8]}, {.workspace = workspace}),
                "overlaps the workspace");
}

TEST_CASE("plan refuses terms that make no sense") {
  const Runtime runtime;
  const Function twice = runtime.jit("x, flip(x)");
  CHECK_REFUSED(twice.plan({{DType::i32, {unknown}}}), "only infer");
  CHECK_REFUSED(twice.plan({four_ints}, {.alignment = 12}), "power of two");
  CHECK_REFUSED(twice.plan({four_ints}, {.in_place = {0}}), "in_place has 1");
  CHECK_REFUSED(twice.plan({four_ints}, {.in_place = {0, 1}}), "names input 1");
  CHECK_REFUSED(twice.plan({four_ints}, {.in_place = {0, 0}}), "two results");
  CHECK_REFUSED(twice.plan({four_ints}, {.results = {four_ints, {DType::i32, {4}, {0}}}}), "out 1");
  CHECK_REFUSED(runtime.jit("x[1:]").plan({four_ints}, {.in_place = {0}}), "cannot be in place");
  CHECK_REFUSED(runtime.jit("x[n:]").plan({four_ints, {DType::i32}}), "the data of n");
  CHECK_REFUSED(runtime.jit("x[x > 0]").plan({four_ints}), "compact");
  CHECK(runtime.stats().compiles == 0);
}

TEST_CASE("plan_like takes the overlap that it was shown") {
  Ints x = counting(6);
  const Plan shifted = plan_like(Runtime().jit("copy(x)"), {view(x, {4})}, {view(x, {4}, {}, 1)});
  shifted.run({x.data()}, {x.data() + 2});
  CHECK(x == Ints{0, 1, 0, 1, 2, 3});
}

TEST_CASE("infer leaves unknown what depends on data, and compiles nothing") {
  const Runtime runtime;
  const auto infer = [&](const char* text, List<TensorType> types) {
    return to_string(runtime.jit(text).infer(types).at(0));
  };
  CHECK(infer("x[:, 1:3]", {parse_type("f32[?,8]")}) == "f32[?,2]");
  CHECK(infer("x[:, n:]", {parse_type("f32[5,8]"), parse_type("i64[]")}) == "f32[5,?]");
  CHECK(infer("x[m]", {parse_type("f32[?,8]"), parse_type("bool[?]")}) == "f32[?,8]");
  CHECK(runtime.stats().compiles == 0);
}
