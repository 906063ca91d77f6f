// Programs of many rounds, against the reference, and what their first call compiles.

#include <doctest/doctest.h>

#include "tests/support/generator/long_program.hpp"
#include "tests/support/judge.hpp"
#include "tests/support/target.hpp"

namespace support {
namespace {

void check_program(const ixjit::Runtime& runtime, const LongProgram& program, bool in_place) {
  INFO(program.description, in_place ? "in place" : "");
  std::vector<Block> blocks;
  std::vector<ixjit::Tensor> inputs;
  for (const Array& input : program.inputs) {
    inputs.emplace_back(blocks.emplace_back(runtime, input.bytes).data(),
                        ixjit::TensorType{input.dtype, input.shape}, tested_device());
  }
  std::vector<ixjit::Tensor> results;
  for (const Array& result : program.expected) {
    const bool is_first = results.empty();
    results.push_back(in_place && is_first ? inputs[0]
                                           : runtime.allocate({result.dtype, result.shape}));
  }
  runtime.jit(program.trace)(inputs, results);
  for (std::size_t k = 0; k < results.size(); ++k) {
    Array actual(program.expected[k].dtype, program.expected[k].shape);
    runtime.copy_bytes(actual.bytes.data(), results[k].data(), actual.bytes.size());
    CHECK_VERDICT(difference(actual, program.expected[k], Match::bits));
  }
}

}  // namespace

TEST_CASE("rounds that read values which later rounds overwrite") {
  const std::vector<std::string> mostly_updates{
      "update rows", "update a row", "update a column", "shift", "messages", "rows", "mask"};
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    INFO("seed ", seed);
    Random random(seed);
    const LongProgram program =
        draw_long_program(random, seed % 3 == 0 ? round_kinds() : mostly_updates, 20, true);
    check_program(targets()[0].runtime, program, seed % 2 == 0);
  }
}

TEST_CASE("a thousand operations share a few kernels") {
  Random random(1);
  const ixjit::Runtime runtime = fresh_runtime();
  for (const std::string& kind : round_kinds()) {
    const std::uint64_t before = runtime.stats().compiles;
    check_program(runtime, draw_long_program(random, {kind}, 1000, false), random.one_in(2));
    CHECK_MESSAGE(runtime.stats().compiles - before <= 8, kind);
  }
  for (const bool in_place : {false, true}) {
    const ixjit::Runtime fresh = fresh_runtime();
    check_program(fresh, draw_long_program(random, round_kinds(), 1000, true), in_place);
    CHECK(fresh.stats().compiles <= 60);
  }
}

}  // namespace support
