#include "codegen/ir/scatter.hpp"

#include <doctest/doctest.h>

#include "codegen/ir/loops.hpp"

namespace ixjit {
namespace {

/// Into an axis of 100 rows, 400 bytes apart, by an index that moves along the `indexed` loops.
Bands bands_of(const std::vector<Scatter::Loop>& loops, LoopSet indexed) {
  Scatter scatter{.loops = loops, .reduction = {Reduce::add}};
  Instruction address{.is_address = true};
  for (std::size_t depth = 0; depth < loops.size(); ++depth) {
    address.strides.emplace_back((indexed & loop_bit(depth)) != 0 ? 8 : 0);
  }
  const Ref index = append_load(scatter.code, DType::i64, {}, append(scatter.code, address));
  scatter.coordinates = {{index, 100, 400}};
  scatter.value = append(scatter.code, {.op = Op::constant, .dtype = DType::f32});
  return Bands(scatter);
}

std::vector<std::int64_t> loop_extents(const Bands& bands) {
  std::vector<std::int64_t> extents;
  for (const Scatter::Loop& loop : bands.scatter.loops) extents.push_back(loop.extent);
  return extents;
}

}  // namespace

TEST_CASE("a scatter's loops sort into batches, updates in their own order, and a row") {
  const Bands bands =
      bands_of({{2, 4, false}, {3, 0, true}, {5, 8, false}, {7, 40000, false}, {11, 0, true}},
               loop_bit(1) | loop_bit(2) | loop_bit(4));
  CHECK(loop_extents(bands) == std::vector<std::int64_t>{7, 3, 11, 5, 2});
  CHECK(bands.first_update == 1);
  CHECK(bands.first_row == 4);
  CHECK(bands.targets(bands.first_update) == 100 * 5);
  CHECK(indexed_loops(bands.scatter) == (loop_bit(1) | loop_bit(2) | loop_bit(3)));
  CHECK_FALSE(bands.scatter.reduction.unique);
}

TEST_CASE("a scatter with no ordered loop is unique, and one with no row gets a row of one step") {
  const Bands bands = bands_of({{5, 4, false}}, loop_bit(0));
  CHECK(loop_extents(bands) == std::vector<std::int64_t>{5, 1});
  CHECK(bands.scatter.reduction.unique);
}

}  // namespace ixjit
