#include <climits>
#include <cstring>
#include <functional>

#include "tests/runtime/c/owned.hpp"

TEST_CASE("C: a null handle or pointer is an error") {
  const owned::Int32Tensor x(nullptr, {0});
  const auto runtime = owned::runtime();
  const auto function = owned::function("x.T", runtime);
  const auto plan = owned::plan("x.T", {x});
  ixjit_stats stats{.size = sizeof stats};
  ixjit_function_info function_info{.size = sizeof function_info};
  ixjit_plan_info plan_info{.size = sizeof plan_info};
  ixjit_function* no_function = function.get();
  ixjit_plan* no_plan = plan.get();
  const auto ignore = [](auto...) {};
  const auto check = [](ixjit_status status, const char* words) {
    CHECK_FAILS(status, IXJIT_VALUE_ERROR, words);
  };

  check(ixjit_runtime_create(nullptr, nullptr), "the place for the runtime is null");
  check(ixjit_runtime_stats(nullptr, &stats), "the runtime is null");
  check(ixjit_runtime_stats(runtime.get(), nullptr), "stats is null");
  check(ixjit_function_create(nullptr, "x", nullptr, &no_function), "the runtime is null");
  check(ixjit_function_create(runtime.get(), nullptr, nullptr, &no_function), "the text is null");
  check(ixjit_function_create(runtime.get(), "x", nullptr, nullptr), "place for the function");
  check(ixjit_function_describe(nullptr, &function_info), "the function is null");
  check(ixjit_function_describe(function.get(), nullptr), "info is null");
  check(ixjit_function_call(nullptr, &x, 1, &x, 1, nullptr), "the function is null");
  check(ixjit_function_call(function.get(), nullptr, 1, &x, 1, nullptr), "inputs is null");
  check(ixjit_function_call(function.get(), &x, 1, nullptr, 1, nullptr), "results is null");
  check(ixjit_function_call(function.get(), &x, SIZE_MAX, &x, 1, nullptr), "the limit is 65536");
  check(ixjit_function_infer(nullptr, &x, 1, ignore, nullptr), "the function is null");
  check(ixjit_function_infer(function.get(), &x, 1, nullptr, nullptr), "the callback is null");
  check(ixjit_plan_create(nullptr, &x, 1, nullptr, &no_plan), "the function is null");
  check(ixjit_plan_create(function.get(), &x, 1, nullptr, nullptr), "place for the plan");
  check(ixjit_plan_describe(nullptr, &plan_info), "the plan is null");
  check(ixjit_plan_describe(plan.get(), nullptr), "info is null");
  check(ixjit_plan_run(nullptr, nullptr, 0, nullptr, 0, nullptr), "the plan is null");
  check(ixjit_plan_run(plan.get(), nullptr, 1, nullptr, 0, nullptr), "inputs is null");

  CHECK(no_function == nullptr);
  CHECK(no_plan == nullptr);
  ixjit_runtime_destroy(nullptr);
  ixjit_function_destroy(nullptr);
  ixjit_plan_destroy(nullptr);
}

TEST_CASE("C: a bad DLTensor is an error that says which") {
  struct Case {
    std::function<void(DLTensor&)> spoil;
    ixjit_status status;
    const char* words;
  };
  const auto on_device = [](std::int32_t kind) {
    return [kind](DLTensor& x) { std::memcpy(&x.device.device_type, &kind, sizeof kind); };
  };
  const std::vector<Case> cases{
      {[](DLTensor& x) { x.ndim = -1; }, IXJIT_VALUE_ERROR, "inputs[1]: its DLPack header"},
      {[](DLTensor& x) { x.ndim = INT_MAX; }, IXJIT_VALUE_ERROR, "the limit is 32"},
      {[](DLTensor& x) { x.shape = nullptr; }, IXJIT_VALUE_ERROR, "has no shape"},
      {[](DLTensor& x) { x.shape[0] = -2; }, IXJIT_VALUE_ERROR, "negative extent"},
      {[](DLTensor& x) { x.shape[0] = -1; }, IXJIT_VALUE_ERROR, "only infer"},
      {[](DLTensor& x) { x.shape[0] = INT64_MAX; }, IXJIT_VALUE_ERROR, "63 bits"},
      {[](DLTensor& x) { x.dtype.lanes = 4; }, IXJIT_TYPE_ERROR, "4 x 32 bits"},
      {[](DLTensor& x) { x.dtype.bits = 4; }, IXJIT_TYPE_ERROR, "inputs[1]: its dtype"},
      {[](DLTensor& x) { x.dtype.code = kDLOpaqueHandle; }, IXJIT_TYPE_ERROR, "code 3"},
      {[](DLTensor& x) { x.data = nullptr, x.byte_offset = 64; }, IXJIT_VALUE_ERROR, "null"},
      {on_device(0), IXJIT_RUNTIME_ERROR, "DLPack type 0"},
      {on_device(1000), IXJIT_RUNTIME_ERROR, "DLPack type 1000"},
      {on_device(kDLCUDA), IXJIT_VALUE_ERROR, "operand y is on cuda:0"},
  };
  const auto function = owned::function("x + y");
  for (const Case& bad : cases) {
    std::vector<std::int32_t> values{1, 2}, sums(2);
    const owned::Int32Tensor x(values), y(values), result(sums);
    std::vector<DLTensor> inputs{x, y};
    bad.spoil(inputs[1]);
    CHECK_FAILS(ixjit_function_call(function.get(), inputs.data(), 2, &result, 1, nullptr),
                bad.status, bad.words);
  }
}

TEST_CASE("C: bad options are refused") {
  const auto check = [](ixjit_runtime_options options, ixjit_status status, const char* words) {
    options.size = sizeof options;
    ixjit_runtime* runtime = nullptr;
    CHECK_FAILS(ixjit_runtime_create(&options, &runtime), status, words);
  };
  check({.device = {kDLROCM, 0}}, IXJIT_VALUE_ERROR, "kDLCPU or kDLCUDA");
  check({.cache_size = "lots"}, IXJIT_VALUE_ERROR, "'lots' is not a size");
  check({.cpu = "z80"}, IXJIT_VALUE_ERROR, "z80");
  check({.threads = -1}, IXJIT_VALUE_ERROR, "threads is -1");

  const owned::Int32Tensor x(nullptr, {2});
  const std::int64_t in_place = -2;
  ixjit_plan_options options{.size = sizeof options, .in_place = &in_place};
  const auto function = owned::function("x.T");
  ixjit_plan* plan = nullptr;
  const auto create = [&] { return ixjit_plan_create(function.get(), &x, 1, &options, &plan); };
  CHECK_FAILS(create(), IXJIT_VALUE_ERROR, "result_count is 0");
  options.result_count = 1;
  CHECK_FAILS(create(), IXJIT_VALUE_ERROR, "in_place holds -2");
}

TEST_CASE("C: a struct from an older or a newer header is read as far as its size") {
  struct {
    ixjit_runtime_options known;
    std::uint64_t added;
  } options{{.size = offsetof(ixjit_runtime_options, threads), .threads = -1}, 1};
  CHECK(owned::runtime(&options.known) != nullptr);

  ixjit_runtime* runtime = nullptr;
  options.known = {.size = sizeof options};
  CHECK_FAILS(ixjit_runtime_create(&options.known, &runtime), IXJIT_VALUE_ERROR, "does not know");
  options.added = 0;
  CHECK(owned::runtime(&options.known) != nullptr);

  for (const std::size_t size : {std::size_t{0}, std::size_t{12}, std::size_t{1} << 40}) {
    options.known.size = size;
    CHECK_FAILS(ixjit_runtime_create(&options.known, &runtime), IXJIT_VALUE_ERROR,
                "set it to sizeof *options");
  }
}

TEST_CASE("C: a struct from an older or a newer header is written as far as its size") {
  struct {
    ixjit_stats known;
    std::uint64_t added;
  } stats{{.size = offsetof(ixjit_stats, plans), .compiles = 7, .plans = 7}, 7};
  REQUIRE_OK(ixjit_runtime_stats(owned::runtime().get(), &stats.known));
  CHECK(stats.known.size == offsetof(ixjit_stats, plans));
  CHECK(stats.known.compiles == 0);
  CHECK(stats.known.plans == 7);

  stats.known.size = sizeof stats;
  REQUIRE_OK(ixjit_runtime_stats(owned::runtime().get(), &stats.known));
  CHECK(stats.added == 0);
}
