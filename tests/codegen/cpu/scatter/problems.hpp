#pragma once

// Scatters of a chosen size, on machines whose thresholds are near.

#include <algorithm>
#include <array>
#include <doctest/doctest.h>
#include <fmt/core.h>
#include <limits>
#include <memory>
#include <string>

#include "runtime/cpu/back_end.hpp"
#include "runtime/runtime_state.hpp"
#include "tests/reference/scatter.hpp"
#include "tests/support/judge.hpp"
#include "tests/support/target.hpp"

namespace cpu_scatter_tests {

using reference::Array;
using reference::DType;
using reference::Int;
using reference::Mode;
using reference::Reduce;
using reference::Shape;
using support::Match;
using support::Route;
using support::Trial;

inline constexpr const char* in_place = "scatter in place";
inline constexpr const char* copies = "private copies";
inline constexpr const char* by_batch = "totals by batch";
inline constexpr const char* buckets = "owned buckets";
inline constexpr const char* owners = "owned runs";
inline constexpr const char* groups = "grouped updates";

/// With caches of 4 and 64 KiB, so that every threshold is near.
inline ixjit::Runtime small_machine(int threads) {
  ixjit::Runtime runtime({.threads = threads});
  ixjit::Runtime::State& state = ixjit::Runtime::State::of(runtime);
  state.back_end = ixjit::cpu::make_back_end(state.options, state.cache, [](ixjit::CpuTarget& cpu) {
    cpu.l2_bytes = 4096;
    cpu.last_cache_bytes = 65536;
  });
  return runtime;
}

inline const ixjit::Runtime& usual_machine() {
  static const ixjit::Runtime runtime = small_machine(16);
  return runtime;
}

/// `x[batches, rows, columns]` takes `updates` rows in each batch.
struct Problem {
  Int batches = 1;
  Int rows;
  Int updates;
  Int columns = 1;
  Reduce reduce = Reduce::add;
  DType dtype = DType::f32;
  bool include_self = true;
  Mode mode = Mode::raise;
  bool index_by_column = false;
};

/// Whole numbers that no grouping rounds; any bits, where nothing is rounded.
inline Array elements(const Problem& problem, const Shape& shape, support::Random& random) {
  Array array(problem.dtype, shape);
  if (problem.reduce == Reduce::assign || reference::is_integer(problem.dtype)) {
    for (unsigned char& byte : array.bytes) byte = static_cast<unsigned char>(random.bits());
    return array;
  }
  for (Int k = 0, size = array.size(); k < size; ++k) {
    const Int number = problem.reduce == Reduce::mul ? random.pick({-1, 1}) : random.between(-3, 3);
    array.set(k, {static_cast<long double>(number)});
  }
  return array;
}

/// Half of them hit one row, so that its group spans several pieces. The last row is never hit.
inline Array skewed_indices(const Problem& problem, support::Random& random) {
  Array i(DType::i32,
          {problem.batches, problem.updates, problem.index_by_column ? problem.columns : 1});
  for (Int k = 0, size = i.size(); k < size; ++k) {
    const Int row = random.one_in(2) ? problem.rows / 3 : random.below(problem.rows - 1);
    i.set_integer(k, problem.mode == Mode::skip && random.one_in(4) ? -1 : row);
  }
  return i;
}

inline Trial trial_of(const Problem& problem, const Array& x, const Array& i, const Array& v) {
  constexpr std::array names{"assign", "add", "mul", "mean", "amin", "amax"};
  const reference::Selection where = reference::along_axis(x.shape, i, 1, true, problem.mode);
  return {
      .expression = fmt::format(
          "put_along_axis(x, i, v, axis=1, reduce='{}', include_self={}, mode='{}')",
          names.at(std::size_t(problem.reduce)), problem.include_self ? "True" : "False",
          problem.mode == Mode::skip ? "skip" : "raise"),
      .operands = {{"x", x}, {"i", i}, {"v", v}},
      .expected = {reference::Scatter{x, where, v, problem.reduce, problem.include_self}.result()},
      .match = problem.reduce == Reduce::assign ? Match::bits : Match::any_zero,
      .destination = 0};
}

inline Trial trial_of(const Problem& problem) {
  support::Random random(problem.updates);
  const Array x = elements(problem, {problem.batches, problem.rows, problem.columns}, random);
  const Array v = elements(problem, {problem.batches, problem.updates, problem.columns}, random);
  return trial_of(problem, x, skewed_indices(problem, random), v);
}

inline support::Arrangement over_its_destination(const Trial& trial) {
  support::Arrangement arrangement = support::arrange_plainly(trial);
  arrangement.outputs = {arrangement.inputs.front()};
  arrangement.in_place = 0;
  return arrangement;
}

inline void check_choice(const Trial& trial, const std::string& technique,
                         const ixjit::Runtime& runtime = usual_machine()) {
  std::vector<ixjit::TensorType> types;
  for (const auto& [name, value, _] : trial.operands) types.push_back({value.dtype, value.shape});
  const std::string schedule = runtime.jit(trial.text()).plan(types).explain("schedule");
  CHECK_MESSAGE(schedule.find(technique) != std::string::npos, technique, " in ", schedule);
}

inline void check(const Trial& trial, const std::string& technique) {
  const support::Arrangement arrangement = over_its_destination(trial);
  INFO(support::describe(trial, arrangement));
  check_choice(trial, technique);
  CHECK_VERDICT(support::judge(usual_machine(), trial, arrangement, Route::plan));
}

struct Example {
  Problem problem;
  const char* technique;
};

}  // namespace cpu_scatter_tests
