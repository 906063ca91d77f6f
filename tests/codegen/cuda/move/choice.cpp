#include "tests/codegen/cuda/trials.hpp"

namespace cuda_trials {
namespace {

Trial concat_of(Int pieces, Int rows) {
  Trial trial;
  std::vector<Array> arrays;
  for (Int k = 0; k < pieces; ++k) {
    arrays.push_back(noise(DType::i32, {rows, 2 + k % 7 * 3}, k));
    trial.operands.push_back({"x" + std::to_string(k), arrays.back()});
    trial.expression += trial.operands.back().name + ", ";
  }
  trial.expression = "concat([" + trial.expression + "], axis=1)";
  trial.expected = {reference::concat(arrays, 1)};
  return trial;
}

Int tables_in(const ixjit::Plan& plan) {
  const std::string schedule = plan.explain("schedule");
  Int count = 0;
  for (auto at = schedule.find("a table of"); at != std::string::npos;
       at = schedule.find("a table of", at + 1)) {
    ++count;
  }
  return count;
}

}  // namespace

TEST_CASE("cuda: pieces take turns in rounds, and each block runs once") {
  if (!gpu_is_ready()) return;
  const Array x = noise(DType::c128, {1500, 401});
  check_schedule(
      {"roll(x, 3, axis=1)", {{"x", x}}, {gather(x, reference::roll(x.shape, {3}, {1}))}},
      "in each of 2 rounds");
}

TEST_CASE("cuda: many pieces share code, and are one launch while the parameters allow") {
  if (!gpu_is_ready()) return;
  check_schedule(concat_of(40, 300), "a table of 40 pieces");
  CHECK(tables_in(plan_of(concat_of(200, 2))) == 1);

  const Trial more_than_fit = concat_of(1000, 2);
  CHECK(tables_in(plan_of(more_than_fit)) > 1);
  check_schedule(more_than_fit, "a table of");
}

TEST_CASE("cuda: shapes that keep changing cost a few compiles") {
  if (!gpu_is_ready()) return;
  const auto compiles_for = [](const char* text, const auto& shape_at) {
    const ixjit::Runtime runtime({.device = ixjit::Device::cuda()});
    const ixjit::Function function = runtime.jit(text);
    const ixjit::Tensor memory = runtime.allocate({DType::f32, {1 << 20}});
    for (Int k = 1; k <= 150; ++k) {
      function({ixjit::Tensor(memory.data(), {DType::f32, shape_at(k)})});
    }
    runtime.synchronize();
    return runtime.stats().compiles;
  };
  CHECK(compiles_for("x[:, 8:40]", [](Int k) { return Shape{k * 3, 64}; }) <= 8);
  CHECK(compiles_for("concat([x, x[:, :1]], axis=1)", [](Int k) { return Shape{4, k, 32}; }) <= 8);
  CHECK(compiles_for("x[:, 4:, 4:]",
                     [](Int k) { return Shape{3, 50 + k * 7 % 41, 50 + k * 11 % 43}; }) <= 8);
}

}  // namespace cuda_trials
