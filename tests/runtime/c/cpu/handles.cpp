#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <set>
#include <string>
#include <thread>

#include "tests/runtime/c/owned.hpp"
#include "tests/runtime/host_tensors.hpp"

using host::counting;
using host::Ints;
using owned::Int32Tensor;
using Extents = std::vector<std::int64_t>;

namespace {

/// A host that lends everything, and notes what it is asked for.
struct Lender {
  std::vector<Ints> results;
  std::vector<Extents> shapes;
  std::int64_t tasks = 0;
  int workspaces = 0;
  int workspaces_freed = 0;

  static Lender& of(void* user) { return *static_cast<Lender*>(user); }

  static void note_shape(void* user, std::size_t result, const DLTensor* type) {
    CHECK(result == of(user).shapes.size());
    of(user).shapes.emplace_back(type->shape, type->shape + type->ndim);
  }

  ixjit_context context() {
    return {.size = sizeof(ixjit_context),
            .user = this,
            .parallel_for =
                [](void* user, std::int64_t count, ixjit_task task, void* job) {
                  of(user).tasks += count;
                  while (count-- > 0) task(job, count);
                },
            .allocate_result = [](void* user, std::size_t result, const DLTensor* type,
                                  std::size_t bytes) -> void* {
              note_shape(user, result, type);
              return of(user).results.emplace_back(bytes / sizeof(std::int32_t)).data();
            },
            .allocate_workspace =
                [](void* user, std::size_t bytes) {
                  ++of(user).workspaces;
                  return std::malloc(bytes);
                },
            .free_workspace =
                [](void* user, void* memory) {
                  ++of(user).workspaces_freed;
                  std::free(memory);
                }};
  }
};

}  // namespace

TEST_CASE("C: a call follows each DLTensor's strides and byte offset") {
  Ints values = counting(8), sparse(7, -1);
  Extents backwards{-1, -3}, gapped{1, 2};
  Int32Tensor x(values.data(), {2, 3}), result(sparse.data(), {2, 3});
  x.strides = backwards.data();
  x.byte_offset = 7 * sizeof values[0];
  result.strides = gapped.data();
  result.byte_offset = sizeof values[0];
  REQUIRE_OK(ixjit_function_call(owned::function("x * 10").get(), &x, 1, &result, 1, nullptr));
  CHECK(sparse == Ints{-1, 70, 60, 40, 30, 10, 0});
}

TEST_CASE("C: each dtype has DLPack's code, both ways") {
  const std::vector<std::tuple<std::string, int, int>> table{
      {"bool", 6, 8},      {"i8", 0, 8},     {"i16", 0, 16},  {"i32", 0, 32}, {"i64", 0, 64},
      {"u8", 1, 8},        {"u16", 1, 16},   {"u32", 1, 32},  {"u64", 1, 64}, {"f16", 2, 16},
      {"f32", 2, 32},      {"f64", 2, 64},   {"bf16", 4, 16}, {"c64", 5, 64}, {"c128", 5, 128},
      {"f8e4m3fn", 10, 8}, {"f8e5m2", 12, 8}};
  const auto note = [](void* user, std::size_t /*result*/, const DLTensor* type) {
    *static_cast<DLDataType*>(user) = type->dtype;
  };
  for (const auto& [name, code, bits] : table) {
    Int32Tensor x(nullptr, {0});
    x.dtype = {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(bits), 1};
    DLDataType found{};
    REQUIRE_OK(ixjit_function_infer(owned::function("flip(x)").get(), &x, 1, note, &found));
    CHECK(std::memcmp(&found, &x.dtype, sizeof found) == 0);
    CHECK_FAILS(ixjit_function_call(owned::function("x.T").get(), &x, 1, nullptr, 0, nullptr),
                IXJIT_VALUE_ERROR, ("result 0, which is " + name + "[0]").c_str());
  }
}

TEST_CASE("C: a call takes its results, workspace and threads from the context") {
  const auto threads = [] {
    return std::set<std::filesystem::path>(std::filesystem::directory_iterator("/proc/self/task"),
                                           {});
  };
  const ixjit_runtime_options options{.size = sizeof options, .threads = 3};
  const auto runtime = owned::runtime(&options);
  const auto function = owned::function("x[x >= 5], x[:0]", runtime);
  Ints values = counting(1 << 20);
  const Int32Tensor x(values);
  const auto threads_before = threads();

  Lender lender;
  ixjit_context context = lender.context();
  REQUIRE_OK(ixjit_function_call(function.get(), &x, 1, nullptr, 0, &context));
  CHECK(lender.shapes == std::vector<Extents>{{(1 << 20) - 5}, {0}});
  CHECK((lender.results[0] == Ints(values.begin() + 5, values.end())));
  CHECK(lender.tasks > 1);
  CHECK(lender.workspaces > 0);
  CHECK(lender.workspaces_freed == lender.workspaces);
  CHECK(std::ranges::includes(threads_before, threads()));

  lender = {};
  context.parallel_for = nullptr;
  REQUIRE_OK(ixjit_function_call(function.get(), &x, 1, nullptr, 0, &context));
  CHECK_FALSE(std::ranges::includes(threads_before, threads()));
}

TEST_CASE("C: a callback that gives no memory, or throws, fails the call") {
  Ints values = counting(4);
  const Int32Tensor x(values);
  const auto function = owned::function("flip(x)");
  ixjit_context context{.size = sizeof context};
  context.allocate_result = [](auto...) -> void* { return nullptr; };
  CHECK_FAILS(ixjit_function_call(function.get(), &x, 1, nullptr, 0, &context), IXJIT_MEMORY_ERROR,
              "no memory for i32[4]");
  context.allocate_result = [](auto...) -> void* { throw 1; };
  CHECK_FAILS(ixjit_function_call(function.get(), &x, 1, nullptr, 0, &context), IXJIT_RUNTIME_ERROR,
              "a callback threw");
  context.allocate_workspace = [](auto...) -> void* { return nullptr; };
  CHECK_FAILS(ixjit_function_call(function.get(), &x, 1, &x, 1, &context), IXJIT_MEMORY_ERROR,
              "allocate_workspace");
}

TEST_CASE("C: a function names its inputs, infers with unknown extents, and counts its compiles") {
  const auto runtime = owned::runtime();
  const auto function = owned::function("lambda i, x: (x[i], x.T)", runtime);
  ixjit_function_info info{.size = sizeof info};
  REQUIRE_OK(ixjit_function_describe(function.get(), &info));
  CHECK(std::vector<std::string>(info.input_names, info.input_names + info.input_count) ==
        std::vector<std::string>{"i", "x"});

  Lender lender;
  Int32Tensor i(nullptr, {-1}), x(nullptr, {5, 8});
  const std::array<DLTensor, 2> types{i, x};
  REQUIRE_OK(ixjit_function_infer(function.get(), types.data(), 2, Lender::note_shape, &lender));
  CHECK(lender.shapes == std::vector<Extents>{{-1, 8}, {8, 5}});

  ixjit_stats stats{.size = sizeof stats, .compiles = 9};
  REQUIRE_OK(ixjit_runtime_stats(runtime.get(), &stats));
  CHECK(stats.compiles == 0);
  i.extents[0] = 3;
  ixjit_plan* plan = nullptr;
  REQUIRE_OK(ixjit_plan_create(function.get(), types.data(), 2, nullptr, &plan));
  ixjit_plan_destroy(plan);
  REQUIRE_OK(ixjit_runtime_stats(runtime.get(), &stats));
  CHECK(stats.compiles == 1);
  CHECK(stats.plans == 1);
  CHECK(ixjit_version() == ixjit::version());
}

TEST_CASE("C: integers_first chooses PyTorch's rule") {
  const Int32Tensor x(nullptr, {2, 3, 4}), i(nullptr, {5});
  const std::array<DLTensor, 2> types{x, i};
  for (const auto& [flag, shape] : {std::pair(0, Extents{5, 3}), std::pair(1, Extents{3, 5})}) {
    const ixjit_function_options options{.size = sizeof options, .integers_first = flag};
    const auto function = owned::function("x[0, :, i]", owned::runtime(), &options);
    Lender lender;
    REQUIRE_OK(ixjit_function_infer(function.get(), types.data(), 2, Lender::note_shape, &lender));
    CHECK(lender.shapes[0] == shape);
  }
}

TEST_CASE("C: a plan keeps its terms, and outlives its function and runtime") {
  alignas(16) std::array<std::int32_t, 5> values{0, 1, 2, 3, 4}, other{};
  const Int32Tensor four(nullptr, {4});
  Int32Tensor gapped(nullptr, {2});
  std::int64_t stride = 3;
  gapped.strides = &stride;
  const std::array<DLTensor, 2> results{four, gapped};
  const std::array<std::int64_t, 2> in_place{0, -1};
  const ixjit_plan_options options{sizeof options, results.data(), in_place.data(), 2, 16};
  const auto plan = owned::plan("flip(x), x[1:3]", {four}, &options);

  ixjit_plan_info info{.size = sizeof info};
  REQUIRE_OK(ixjit_plan_describe(plan.get(), &info));
  REQUIRE(info.result_count == 2);
  CHECK(info.results[0].shape[0] == 4);
  CHECK(info.results[1].strides[0] == 3);
  CHECK(info.kernels > 0);

  std::vector<std::byte> workspace(info.workspace_bytes);
  ixjit_context context{
      .size = sizeof context, .workspace = workspace.data(), .workspace_bytes = workspace.size()};
  std::array<void*, 2> pointers{values.data(), other.data()};
  const auto run = [&] {
    return ixjit_plan_run(plan.get(), pointers.data(), 1, pointers.data(), 2, &context);
  };
  REQUIRE_OK(run());
  CHECK(values == std::array{3, 2, 1, 0, 4});
  CHECK(other == std::array{1, 0, 0, 2, 0});
  pointers[0] = &values[1];
  CHECK_FAILS(run(), IXJIT_VALUE_ERROR, "alignment of 16");
  context.workspace_bytes = 1;
  CHECK_FAILS(run(), IXJIT_VALUE_ERROR, "the workspace has 1 bytes");
  context.workspace = nullptr;
  CHECK_FAILS(run(), IXJIT_VALUE_ERROR, "workspace is null");
}

TEST_CASE("C: a plan takes the values of its named extents at each run") {
  std::int64_t n = 0;
  REQUIRE_OK(ixjit_named_extent("n", &n));
  const Int32Tensor rows(nullptr, {n, 2});
  const ixjit_extent_range range{"n", 0, 9};
  const ixjit_plan_options options{.size = sizeof options, .extents = &range, .extent_count = 1};
  const auto plan = owned::plan("x.T, x.reshape(-1)", {rows}, &options);

  ixjit_plan_info info{.size = sizeof info};
  REQUIRE_OK(ixjit_plan_describe(plan.get(), &info));
  REQUIRE(info.extent_count == 1);
  CHECK(std::string_view(info.extents[0].name) == "n");
  CHECK(info.results[0].shape[1] == n);
  CHECK(info.results[0].strides == nullptr);
  CHECK(info.results[1].shape[0] == -1);

  std::int64_t length = 3;
  std::vector<std::int64_t> firsts;
  const auto note = [](void* user, std::size_t /*result*/, const DLTensor* type) {
    static_cast<std::vector<std::int64_t>*>(user)->push_back(type->shape[0]);
  };
  std::size_t workspace_bytes = 1;
  REQUIRE_OK(ixjit_plan_at(plan.get(), &length, 1, note, &firsts, &workspace_bytes));
  CHECK(firsts == std::vector<std::int64_t>{2, 6});
  CHECK(workspace_bytes == 0);

  Ints x = counting(6), turned(6), flat(6);
  const void* input = x.data();
  const std::array<void*, 2> results{turned.data(), flat.data()};
  const ixjit_context context{.size = sizeof context, .extents = &length, .extent_count = 1};
  REQUIRE_OK(ixjit_plan_run(plan.get(), &input, 1, results.data(), 2, &context));
  CHECK(turned == Ints{0, 2, 4, 1, 3, 5});
  length = 10;
  CHECK_FAILS(ixjit_plan_run(plan.get(), &input, 1, results.data(), 2, &context), IXJIT_VALUE_ERROR,
              "n is 10, but the plan is for 0 to 9");
  CHECK_FAILS(ixjit_named_extent("2n", &n), IXJIT_VALUE_ERROR, "cannot name an extent");
  CHECK_FAILS(ixjit_named_extent(nullptr, &n), IXJIT_VALUE_ERROR, "is null");
}

TEST_CASE("C: each kind of error has its status, and each thread its message") {
  Ints values = counting(3), indices{7};
  const Int32Tensor x(values), i(indices);
  const std::array<DLTensor, 2> inputs{x, i};
  const auto call = [&](const char* text) {
    return ixjit_function_call(owned::function(text).get(), inputs.data(), 2, &i, 1, nullptr);
  };
  CHECK_FAILS(call("x[astype(i, 'f32')]"), IXJIT_TYPE_ERROR, "f32");
  CHECK_FAILS(call("take(x, i, axis=1)"), IXJIT_VALUE_ERROR, "axis");
  CHECK_FAILS(call("x[i]"), IXJIT_INDEX_ERROR, "index 7 at i[0]");
  std::thread([] {
    CHECK(std::string(ixjit_last_error()).empty());
    CHECK_FAILS(ixjit_runtime_synchronize(nullptr, nullptr), IXJIT_VALUE_ERROR, "runtime is null");
  }).join();
  REQUIRE_OK(call("take(x, i, mode='clip')"));
  CHECK(doctest::String(ixjit_last_error()) == doctest::Contains("index 7"));
}

TEST_CASE("C: a long message is cut between characters") {
  std::string size;
  while (size.size() < 5000) size += "€";
  const ixjit_runtime_options options{.size = sizeof options, .cache_size = size.c_str()};
  ixjit_runtime* runtime = nullptr;
  CHECK(ixjit_runtime_create(&options, &runtime) == IXJIT_VALUE_ERROR);
  CHECK(std::string(ixjit_last_error()).ends_with("€€"));
}
