#include <algorithm>

#include "tests/codegen/cuda/replays.hpp"

namespace ixjit::tests {
namespace {

/// {rows, updates, columns}: on both sides of a level, of ranking, and of each digit of a key.
const std::vector<Numbers> scatter_sizes = {
    {5, 0, 3},      {5, 3, 0},      {1, 2, 2},      {2, 1, 1},      {9, 128, 3},
    {9, 129, 1},    {300, 2048, 1}, {256, 2049, 2}, {257, 4500, 1}, {70000, 2100, 1},
    {9000, 100, 2}, {3000, 129, 4}, {40, 9000, 4}};

/// Half of them hit the first two rows. With no columns they have no memory, as if expanded.
std::vector<std::int32_t> indices_for(const Numbers& sizes) {
  auto indices = drawn_below<std::int32_t>(sizes[0], sizes[2] == 0 ? 0 : sizes[1]);
  for (std::size_t k = 0; k < indices.size(); k += 2) indices[k] %= 2;
  return indices;
}

}  // namespace

TEST_CASE("cuda: one plan of a scatter serves every count of rows, updates and columns") {
  if (!gpu_is_ready()) return;
  using Combine = std::uint32_t (*)(std::uint32_t, std::uint32_t);
  const std::vector<std::tuple<Reduce, std::string, Combine>> cases = {
      {Reduce::assign, "last writer", [](std::uint32_t, std::uint32_t b) { return b; }},
      {Reduce::amax, "atomic", [](std::uint32_t a, std::uint32_t b) { return std::max(a, b); }},
      {Reduce::add, "total nodes", [](std::uint32_t a, std::uint32_t b) { return a + b; }}};
  for (const auto& [reduce, schedule, combine] : cases) {
    const Replayed plan(RowScatter{DType::u32, {reduce}}, {4, 4, 4});
    CHECK(plan.explain("schedule").find(schedule) != std::string::npos);
    CHECK(plan.replay().guards() == 1);
    for (const Numbers& sizes : scatter_sizes) {
      const std::int64_t columns = sizes[2];
      const std::vector<std::int32_t> indices = indices_for(sizes);
      const auto values = drawn_below<std::uint32_t>(1 << 30, sizes[1] * columns, 2);
      const auto before = drawn_below<std::uint32_t>(1 << 30, sizes[0] * columns + 8, 3);
      std::vector<std::uint32_t> expected = before;
      for (std::int64_t at = 0; at < std::ssize(values); ++at) {
        std::uint32_t& element = expected[indices[at / columns] * columns + at % columns];
        element = combine(element, values[at]);
      }
      const bool agrees = plan.run(sizes, {bytes_in(indices), bytes_in(values)},
                                   bytes_in(before)) == bytes_in(expected);
      CHECK_MESSAGE(agrees, sizes[1], " updates by reduction ", static_cast<int>(reduce));
    }
  }
}

TEST_CASE("cuda: a varying float sum has the bits of the plan for just those sizes") {
  if (!gpu_is_ready()) return;
  const RowScatter sum{DType::f32, {Reduce::add}};
  const Replayed with_slabs(sum, {2, 2, 2});
  const Replayed with_groups(sum, {100000, 100000, 64});

  // The first have no updates, or one row: that has other Bands, and so a plan of its own.
  for (const Numbers& sizes : std::span(scatter_sizes).subspan(3)) {
    std::vector<float> values = drawn_below<float>(1000000, sizes[1] * sizes[2]);
    for (float& value : values) value = 1 / (value + 1);
    const std::vector<Bytes> inputs = {bytes_in(indices_for(sizes)), bytes_in(values)};
    const Bytes zeros(sizes[0] * sizes[2] * sizeof(float));
    const Bytes fixed = Replayed(sum({sizes.begin(), sizes.end()})).run(sizes, inputs, zeros);
    CHECK(fixed != zeros);
    const bool is_small = sizes[0] * sizes[2] <= 8192;
    CHECK_FALSE((is_small ? with_groups : with_slabs).serves(sizes));
    const Replayed& plan = is_small ? with_slabs : with_groups;
    CHECK_MESSAGE((plan.run(sizes, inputs, zeros) == fixed), sizes[1], " updates");
  }
}

TEST_CASE("cuda: a varying scatter launches only the passes that a call needs") {
  if (!stand_in_is_ready()) return;
  const Replayed plan(RowScatter{DType::u32, {Reduce::add}}, {4, 4, 4});
  const auto launches_for = [&](const Numbers& sizes) {
    const long before = calls_to("cuLaunchKernel");
    plan.run(sizes, {bytes_in(indices_for(sizes)), Bytes(sizes[1] * sizes[2] * 4)},
             Bytes(sizes[0] * sizes[2] * 4));
    return calls_to("cuLaunchKernel") - before;
  };
  CHECK(launches_for({5, 3, 0}) == 0);
  CHECK(launches_for({9, 128, 1}) == 3);     // find, rank, reduce
  CHECK(launches_for({257, 2049, 1}) == 5);  // find, two digits, nodes, groups
}

}  // namespace ixjit::tests
