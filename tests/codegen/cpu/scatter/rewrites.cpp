#include "tests/codegen/cpu/scatter/problems.hpp"

namespace cpu_scatter_tests {

TEST_CASE("cpu scatters: batches that share their indices are taken a vector at a time") {
  support::Random random(4);
  for (const auto& [problem, technique] : std::vector<Example>{
           {{.batches = 67, .rows = 9, .updates = 101}, by_batch},
           {{.batches = 9, .rows = 9, .updates = 3001, .dtype = DType::f16}, copies},
           {{64, 9, 101, 1, Reduce::amax, DType::u8, true, Mode::skip}, by_batch},
           {{65, 9, 101, 1, Reduce::assign, DType::i32}, by_batch},
           {{70, 9, 101, 1, Reduce::mean, DType::f32, false}, by_batch}}) {
    const Trial apart = trial_of(problem);
    Array i = skewed_indices(
        {.rows = problem.rows, .updates = problem.updates, .mode = problem.mode}, random);
    Trial trial = trial_of(problem, apart.operands[0].value, i, apart.operands[2].value);
    check(trial, technique);
    check_choice(trial, "in tiles of 1 vectors");
    CHECK_VERDICT(support::judge(usual_machine(), trial, support::arrange_randomly(trial, random)));

    if (problem.mode == Mode::skip) continue;
    trial.operands[1].value.set_integer(99, 123456);
    trial.refusal = {ixjit::ErrorKind::index, {"123456"}};
    CHECK_VERDICT(support::judge(usual_machine(), trial, over_its_destination(trial)));
  }
}

TEST_CASE(
    "cpu scatters: values that lie by columns are packed, unless few columns are read in order") {
  for (const auto& [columns, rows, packs] :
       {std::tuple<Int, Int, bool>{40, 9, true}, {32, 9, false}, {32, 900, true}}) {
    const Trial trial = trial_of({.rows = rows, .updates = 1500, .columns = columns});
    support::Arrangement arrangement = over_its_destination(trial);
    arrangement.inputs[2].strides = {0, 1, 1500};
    CHECK_VERDICT(support::judge(usual_machine(), trial, arrangement));
    const std::vector types = {arrangement.inputs[0].type(), arrangement.inputs[1].type(),
                               arrangement.inputs[2].type()};
    const std::string schedule = usual_machine().jit(trial.text()).plan(types).explain("schedule");
    CHECK((schedule.find("transpose") != std::string::npos) == packs);
  }
}

TEST_CASE("cpu scatters: packed values take no more memory than they have, nor over 1 GiB") {
  const auto workspace_for = [](Int columns, Int stride) {
    const std::vector<ixjit::TensorType> types = {{DType::f32, {5000, columns}},
                                                  {DType::i32, {200000}},
                                                  {DType::f32, {200000, columns}, {1, stride}}};
    return small_machine(2)
        .jit("index_reduce(x, i, v, axis=0, reduce='amax')")
        .plan(types, {.in_place = {0}})
        .workspace_bytes();
  };
  CHECK(workspace_for(1000, 200000) >= 800'000'000);
  CHECK(workspace_for(1000, 40) < 8'000'000);
  CHECK(workspace_for(1400, 200000) < 8'000'000);
}

TEST_CASE("cpu scatters: a bad index of the values is named even if its update is skipped") {
  constexpr Int batches = 64;
  constexpr Int updates = 200;
  std::vector<float> x(batches * 9);
  const std::vector<float> table(5);
  const std::vector<Int> skipped(updates, -1);
  std::vector<Int> j(batches * updates);
  j[777] = 123456;
  const ixjit::Function scatter =
      usual_machine().jit("index_reduce(x, i, take(table, j), axis=1, reduce='add', mode='skip')");
  CHECK_THROWS_WITH(scatter({{x.data(), {DType::f32, {batches, 9}}},
                             {skipped.data(), {DType::i64, {updates}}},
                             {table.data(), {DType::f32, {5}}},
                             {j.data(), {DType::i64, {batches, updates}}}}),
                    doctest::Contains("123456"));
}

TEST_CASE("cpu scatters: a destination that is updated in scratch survives a bad index") {
  Trial trial = trial_of({.batches = 64, .rows = 100, .updates = 3000});
  const ixjit::Function scatter = usual_machine().jit(trial.text());
  std::vector<ixjit::TensorType> types;
  for (const auto& [name, value, _] : trial.operands) types.push_back({value.dtype, value.shape});
  CHECK(scatter.plan(types, {.in_place = {0}}).workspace_bytes() >= 64 * 100 * 4);

  trial.operands[1].value.set_integer(100000, 123456);
  trial.refusal = {ixjit::ErrorKind::index, {"123456"}};
  CHECK_VERDICT(support::judge(usual_machine(), trial, over_its_destination(trial)));
}

}  // namespace cpu_scatter_tests
