#pragma once

// Trials large enough for the tuned CUDA schedules, which the random ones seldom reach.

#include <doctest/doctest.h>
#include <ixjit/runtime.hpp>
#include <memory>
#include <string>
#include <vector>

#include "runtime/runtime_state.hpp"
#include "tests/reference/scatter.hpp"
#include "tests/reference/values.hpp"
#include "tests/stand_in/gpu.hpp"
#include "tests/support/judge.hpp"

namespace cuda_trials {

using ixjit::tests::gpu_is_ready;
using reference::Array;
using reference::DType;
using reference::Int;
using reference::Shape;
using support::Match;
using support::Trial;

/// Any bits, NaNs among them.
inline Array noise(DType dtype, const Shape& shape, std::uint64_t seed = 1) {
  Array array(dtype, shape);
  support::Random random(seed);
  for (unsigned char& byte : array.bytes) byte = static_cast<unsigned char>(random.bits());
  return array;
}

/// Whole numbers from `low` to `high`.
inline Array numbers(DType dtype, const Shape& shape, Int low, Int high, std::uint64_t seed = 2) {
  Array array(dtype, shape);
  support::Random random(seed);
  for (Int k = 0, size = array.size(); k < size; ++k) {
    array.set(k, {static_cast<long double>(random.between(low, high))});
  }
  return array;
}

inline const ixjit::Runtime& gpu() {
  static const ixjit::Runtime runtime({.device = ixjit::Device::cuda()});
  return runtime;
}

inline ixjit::Runtime with_nothing_baked(const ixjit::RuntimeOptions& options) {
  ixjit::Runtime runtime(options);
  ixjit::Runtime::State::of(runtime).baking = ixjit::Baking::nothing;
  return runtime;
}

inline ixjit::Plan plan_of(const Trial& trial) {
  std::vector<ixjit::TensorType> types;
  for (const auto& operand : trial.operands) {
    types.push_back({operand.value.dtype, operand.value.shape});
  }
  return gpu().jit(trial.text()).plan(types);
}

/// Row-major operands, each at the start of its block and so aligned.
inline support::Arrangement aligned(const Trial& trial) {
  support::Arrangement arrangement = support::arrange_plainly(trial);
  for (support::Placement& input : arrangement.inputs) input.offset = 0;
  return arrangement;
}

/// The trial must take `schedule`, and be right with it.
inline void check_schedule(const Trial& trial, const std::string& schedule) {
  INFO(trial.expression);
  if (!trial.reads_data) {
    const std::string chosen = plan_of(trial).explain("schedule");
    CHECK_MESSAGE(chosen.find(schedule) != std::string::npos, chosen);
  }
  CHECK_VERDICT(support::judge(gpu(), trial, aligned(trial)));
}

/// The same, then with nothing baked, then with odd strides and addresses.
inline void check_thoroughly(const Trial& trial, const std::string& schedule) {
  check_schedule(trial, schedule);
  INFO(trial.expression);
  static const ixjit::Runtime unbaked = with_nothing_baked({.device = ixjit::Device::cuda()});
  CHECK_VERDICT(support::judge(unbaked, trial, aligned(trial)));
  support::Random random(trial.expression.size());
  const support::Arrangement odd = support::arrange_randomly(trial, random);
  INFO(support::describe(trial, odd));
  CHECK_VERDICT(support::judge(gpu(), trial, odd));
}

}  // namespace cuda_trials
