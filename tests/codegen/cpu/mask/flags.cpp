#include <doctest/doctest.h>

#include "tests/codegen/cpu/wandering.hpp"

namespace cpu_wandering {
namespace {

/// The first `n[2]` of `x[:, :-1][m]`, or of their columns.
template <bool columns>
Work compaction(const Sizes& n) {
  const std::vector<ixjit::Number> extents{n[0], n[1]};
  const ixjit::Address table{{ixjit::Space::workspace}};
  ixjit::Code code;
  const ixjit::Ref flag = load(code, DType::boolean, 1, {0, {n[1], 1}});
  const ixjit::Count count{extents, code, flag, table};
  if (columns) code.push_back({.strides = {0, 1}});
  if (!columns) load(code, DType::i64, 0, {0, {n[1] + 1, 1}});
  const ixjit::Compact::Output output{ixjit::Ref(code.size()) - 1, {{ixjit::Space::result}}};
  return {
      {{DType::i64, n[0] * (n[1] + 1)}, {DType::boolean, n[0] * n[1]}},
      {DType::i64, least(n[2], n[0] * n[1] / 8)},
      {count, ixjit::Compact{extents, code, flag, table, least(n[2], n[0] * n[1] / 8), {output}}},
      8 * (ceil_div(n[0] * n[1], ixjit::mask_chunk) + 1)};
}

}  // namespace

TEST_CASE("cpu masks: one plan counts and compacts any number of flags") {
  for (const Wanderer::Describe describe : {compaction<false>, compaction<true>}) {
    Wanderer wanderer(describe);
    wanderer.check({0, 0, 0});
    wanderer.wander({300, 500, 20'000}, 100);
    CHECK(wanderer.plans() == 1);
  }
}

}  // namespace cpu_wandering
