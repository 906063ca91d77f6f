#include <array>

#include "tests/codegen/cuda/trials.hpp"

namespace cuda_trials {
namespace {

using reference::Reduce;

/// Most of the updates hit the first few rows.
Array skewed_indices(Int count, Int rows) {
  Array i(DType::i32, {count});
  support::Random random(count);
  for (Int k = 0; k < count; ++k) {
    i.set_integer(k, random.below(random.one_in(3) ? rows : std::min<Int>(rows, 3)));
  }
  return i;
}

Trial index_reduce(const Array& x, const Array& i, const Array& v, Reduce reduce,
                   bool include_self = true, reference::Mode mode = reference::Mode::raise,
                   Int axis = 0) {
  constexpr std::array names = {"assign", "add", "mul", "mean", "amin", "amax"};
  const reference::Selection where = reference::take(x.shape, i, axis, mode);
  return {.expression = "index_reduce(x, i, v, axis=" + std::to_string(axis) + ", reduce='" +
                        names.at(std::size_t(reduce)) + "'" +
                        (include_self ? "" : ", include_self=False") +
                        (mode == reference::Mode::skip ? ", mode='skip')" : ")"),
          .operands = {{"x", x}, {"i", i}, {"v", v}},
          .expected = {reference::Scatter{x, where, v, reduce, include_self}.result()},
          .match = Match::any_zero,
          .destination = 0};
}

Trial skewed(DType dtype, Int rows, Int columns, Int count, Reduce reduce,
             bool include_self = true) {
  return index_reduce(numbers(dtype, {rows, columns}, -3, 3, 4), skewed_indices(count, rows),
                      numbers(dtype, {count, columns}, -3, 3, 5), reduce, include_self);
}

}  // namespace

TEST_CASE("cuda: groups are reduced on both sides of a leaf, a level and a sorted tile") {
  if (!gpu_is_ready()) return;
  for (const Int count : {2, 128, 129, 2048, 2049, 2 * 2048 + 33, 40000}) {
    INFO(count);
    check_schedule(skewed(DType::f32, 3000, 4, count, Reduce::add),
                   count <= 2048 ? "rank keys" : "deal digits");
  }
  check_schedule(skewed(DType::f32, 70000, 1, 5000, Reduce::add), "total nodes");
}

TEST_CASE("cuda: every reduction leaps over the nodes of a long group") {
  if (!gpu_is_ready()) return;
  check_thoroughly(skewed(DType::f16, 1100, 8, 3000, Reduce::add), "total nodes");
  check_thoroughly(skewed(DType::f32, 50, 3, 3000, Reduce::mean, false), "total nodes");
  check_schedule(skewed(DType::bf16, 50, 2, 3000, Reduce::amin), "total nodes");
  check_schedule(skewed(DType::c64, 50, 2, 3000, Reduce::add, false), "total nodes");

  const Array i = skewed_indices(3000, 50);
  check_schedule(
      index_reduce(noise(DType::i64, {50, 2}), i, noise(DType::i64, {3000, 2}), Reduce::mean),
      "total nodes");
  Array odd = noise(DType::u16, {3000, 1});
  for (Int k = 0; k < 3000; ++k) *odd.element(k) |= 1U;
  check_schedule(index_reduce(noise(DType::u16, {50, 1}), i, odd, Reduce::mul), "total nodes");
}

TEST_CASE("cuda: keys of three and four digits are sorted, over many tiles") {
  if (!gpu_is_ready()) return;
  for (const Int rows : {1 << 20, (1 << 24) + 5}) {
    const Array x(DType::u8, {rows});
    const Array i = numbers(DType::i32, {25000}, 0, rows - 1);
    Trial trial{"index_reduce(x, i, v, axis=0, reduce='add')",
                {{"x", x}, {"i", i}, {"v", noise(DType::u8, {25000})}},
                {x}};
    for (Int k = 0; k < 25000; ++k) {
      trial.operands[1].value.set_integer(k, i.integer_at(k % 7000));
      trial.expected[0].bytes[i.integer_at(k % 7000)] += trial.operands[2].value.bytes[k];
    }
    check_schedule(trial, "deal digits");
  }
}

TEST_CASE("cuda: batches with indices of their own are sorted by the bits of one batch") {
  if (!gpu_is_ready()) return;
  const Array x = numbers(DType::f32, {300, 200}, -3, 3);
  const Array i = numbers(DType::i32, {300, 40}, -5, 4);
  const Array v = numbers(DType::f32, {300, 40}, -3, 3, 5);
  const Trial trial{
      "put_along_axis(x, i, v, axis=1, reduce='add')",
      {{"x", x}, {"i", i}, {"v", v}},
      {reference::Scatter{x, reference::along_axis(x.shape, i, 1, true, reference::Mode::raise), v,
                          Reduce::add, true}
           .result()},
      Match::any_zero};
  check_schedule(trial, "deal digits");
  const std::string schedule = plan_of(trial).explain("schedule");
  CHECK(schedule.find("deal digits") == schedule.rfind("deal digits"));
}

TEST_CASE("cuda: keys past 2^32 are sorted and grouped") {
  if (!gpu_is_ready()) return;
  constexpr Int rows = (Int{1} << 32) + 9;
  constexpr std::array<Int, 4> hit = {7, (Int{1} << 31) + 7, (Int{1} << 32) + 7, rows - 1};
  std::vector<Int> indices(7001);
  for (std::size_t k = 0; k < indices.size(); ++k) indices[k] = hit[k % 7 % hit.size()];
  const ixjit::Tensor x = gpu().allocate({DType::u8, {rows}});
  const ixjit::Tensor i = gpu().allocate({DType::i64, {std::ssize(indices)}});
  gpu().copy_bytes(i.data(), indices.data(), std::span(indices).size_bytes());
  const auto element = [&](Int row) { return static_cast<std::uint8_t*>(x.data()) + row; };
  std::uint8_t byte = 0;
  for (const Int row : hit) gpu().copy_bytes(element(row), &byte, 1);
  gpu().jit("index_reduce(x, i, 1, axis=0, reduce='add')")({x, i}, {x});
  for (const Int row : hit) {
    gpu().copy_bytes(&byte, element(row), 1);
    CHECK(byte == std::ranges::count(indices, row) % 256);
  }
}

TEST_CASE("cuda: a small destination is summed in shared memory, in two launches") {
  if (!gpu_is_ready()) return;
  for (const Int count : {3, 2048, 2049, 40000}) {
    check_schedule(skewed(DType::f32, 300, 1, count, Reduce::add), "fill slabs");
  }
  check_schedule(skewed(DType::f32, 8192, 1, 5000, Reduce::add), "fill slabs");
  check_schedule(skewed(DType::f32, 8193, 1, 5000, Reduce::add), "reduce groups");
  check_thoroughly(skewed(DType::f32, 16, 64, 700, Reduce::add), "x64: 4 steps");
  check_thoroughly(skewed(DType::f16, 50, 7, 900, Reduce::add), "fill slabs");
  check_schedule(skewed(DType::f64, 2048, 2, 3000, Reduce::add), "x2: 2 steps");
  const Array i = numbers(DType::i64, {1500}, -9, 70);
  check_thoroughly(index_reduce(numbers(DType::f32, {7, 50, 3}, -3, 3), i,
                                numbers(DType::f32, {7, 1500, 3}, -3, 3, 5), Reduce::add, true,
                                reference::Mode::skip, 1),
                   "fill slabs of 150");
}

TEST_CASE("cuda: a sum leaves the bits of the elements that it does not hit") {
  if (!gpu_is_ready()) return;
  Array x = noise(DType::f16, {4000});
  x.set(0, {1});
  Trial trial =
      index_reduce(x, Array(DType::i32, {9}), numbers(DType::f16, {9}, 1, 1), Reduce::add);
  trial.expected = {x};
  trial.expected[0].set(0, {10});
  trial.match = Match::bits;
  check_schedule(trial, "fill slabs");
}

TEST_CASE("cuda: skipped updates are left out by every schedule") {
  if (!gpu_is_ready()) return;
  const Array i = numbers(DType::i64, {3000}, -100, 356);
  const Array x = numbers(DType::i32, {256, 2}, -9, 9);
  const Array v = numbers(DType::i32, {3000, 2}, -9, 9);
  for (const auto& [reduce, schedule] : {std::pair{Reduce::assign, "last writer"},
                                         {Reduce::add, "atomic sum"},
                                         {Reduce::amin, "atomic bound"},
                                         {Reduce::mean, "reduce groups"}}) {
    check_schedule(index_reduce(x, i, v, reduce, true, reference::Mode::skip), schedule);
  }
}

TEST_CASE("cuda: threads follow the updates where those lie closer than the columns") {
  if (!gpu_is_ready()) return;
  const Array i = skewed_indices(300, 50);
  const auto on_axis_1 = [&](DType dtype, Int inner, Reduce reduce) {
    return index_reduce(numbers(dtype, {7, 50, inner}, -3, 3), i,
                        numbers(dtype, {7, 300, inner}, -3, 3, 5), reduce, true,
                        reference::Mode::raise, 1);
  };
  check_thoroughly(on_axis_1(DType::f16, 6, Reduce::amin), "reduce groups over 7x300x6: 2 steps");
  check_schedule(on_axis_1(DType::u8, 1, Reduce::assign), "last writer over 7x300:");
  check_schedule(on_axis_1(DType::i32, 1, Reduce::amax), "atomic bound over 7x300:");
}

TEST_CASE("cuda: the last writer wins") {
  if (!gpu_is_ready()) return;
  check_thoroughly(index_reduce(noise(DType::f16, {5000, 16}), skewed_indices(700, 5000),
                                noise(DType::f16, {700, 16}, 2), Reduce::assign),
                   "last writer");
}

TEST_CASE("cuda: atomic bounds of floats propagate NaN, of either sign and on either side") {
  if (!gpu_is_ready()) return;
  for (const DType dtype : {DType::f32, DType::f64}) {
    Array x = noise(dtype, {500, 3}, 1);
    Array v = noise(dtype, {2000, 3}, 2);
    for (Int k = 0; k < 1500; k += 13) {
      (k % 2 == 0 ? x : v).set(k, {k % 4 < 2 ? __builtin_nanl("") : -__builtin_nanl("")});
    }
    for (const Reduce reduce : {Reduce::amin, Reduce::amax}) {
      check_schedule(index_reduce(x, numbers(DType::i32, {2000}, 0, 499), v, reduce),
                     "atomic bound");
    }
  }
}

TEST_CASE("cuda: float sums give the same bits on every run, unless that is waived") {
  if (!gpu_is_ready()) return;
  Array v = numbers(DType::f32, {5000, 1}, 1, 1000000);
  for (Int k = 0; k < 5000; ++k) v.set(k, {1 / v.at(k).real});
  for (const Int rows : {40, 9000}) {
    Trial trial =
        index_reduce(Array(DType::f32, {rows, 1}), skewed_indices(5000, rows), v, Reduce::add);
    trial.match = Match::close;
    std::vector<Array> first;
    std::vector<Array> second;
    CHECK_VERDICT(judge(gpu(), trial, aligned(trial), support::Route::call, &first));
    CHECK_VERDICT(judge(gpu(), trial, aligned(trial), support::Route::call, &second));
    CHECK(first.at(0).bytes == second.at(0).bytes);
  }

  const ixjit::Plan waived =
      gpu()
          .jit("index_reduce(x, i, v, axis=0, reduce='add')", {.deterministic = false})
          .plan({{DType::f32, {40, 1}}, {DType::i32, {5000}}, {DType::f32, {5000, 1}}});
  CHECK(waived.explain("schedule").find("atomic sum") != std::string::npos);
}

TEST_CASE("cuda: float rows that may be added in any order take one launch") {
  if (!gpu_is_ready()) return;
  for (const auto& [dtype, width] :
       {std::pair<DType, Int>{DType::f32, 64}, {DType::f32, 7}, {DType::f64, 6}}) {
    const Trial trial =
        index_reduce(numbers(dtype, {40, width}, -9, 9), numbers(DType::i64, {700}, -5, 44),
                     numbers(dtype, {700, width}, -9, 9), Reduce::add, true, reference::Mode::skip);
    const ixjit::Function function = gpu().jit(trial.text(), {.deterministic = false});
    CHECK_VERDICT(judge(gpu(), function, trial, aligned(trial)));

    const ixjit::Plan plan = function.plan(
        {{dtype, {40, width}}, {DType::i64, {700}}, {dtype, {700, width}}}, {.in_place = {0}});
    const std::string schedule = plan.explain("schedule");
    CHECK(schedule.starts_with("atomic rows: "));
    CHECK(std::ranges::count(schedule, '\n') == 2);
    CHECK((plan.explain("ptx").find("red.global.add.v4.f32") != std::string::npos) ==
          (width == 64));
  }
}

TEST_CASE("cuda: a unique scatter that skips is one launch, and scratch follows the updates") {
  if (!gpu_is_ready()) return;
  const std::vector<ixjit::TensorType> types = {
      {DType::f32, {1 << 22, 64}}, {DType::i64, {1000}}, {DType::f32, {1000, 64}}};
  const auto in_place = [&](const std::string& options) {
    return gpu()
        .jit("index_reduce(x, i, v, axis=0, " + options + ")")
        .plan(types, {.in_place = {0}});
  };
  const ixjit::Plan unique = in_place("unique=True, mode='skip'");
  CHECK(unique.explain("schedule").starts_with("direct scatter"));
  CHECK(unique.workspace_bytes() == 0);
  for (const char* reduce : {"assign", "add", "mul", "mean", "amin", "amax"}) {
    CHECK(in_place(std::string("include_self=False, reduce='") + reduce + "'").workspace_bytes() <
          64 << 10);
  }
}

}  // namespace cuda_trials
