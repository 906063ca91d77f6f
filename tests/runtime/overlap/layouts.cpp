#include "runtime/overlap/layouts.hpp"

#include <algorithm>
#include <random>

#include "tests/runtime/host_tensors.hpp"

using namespace ixjit;

TEST_CASE("among thousands of operands in any order, each overlap is found") {
  constexpr std::size_t count = 5000;
  host::Ints memory(4 * count);
  host::Ints order = host::counting(count);
  std::ranges::shuffle(order, std::mt19937(1));
  // Result k has the first two of its four elements. Input k is the same, straddles, or follows.
  std::vector<void*> results;
  std::vector<const void*> inputs;
  std::vector<Overlap> expected;
  for (std::size_t at = 0; at < count; ++at) {
    results.push_back(&memory[4 * order[at]]);
    inputs.push_back(&memory[4 * order[at] + at % 3]);
    if (at % 3 != 2) expected.push_back({at, at, at % 3 == 0});
  }
  const std::vector<TensorType> pairs(count, {DType::i32, {2}});
  const Layouts layouts(pairs, pairs);
  CHECK(layouts.overlaps(inputs.data(), results.data()) == expected);
  results[4321] = static_cast<std::int32_t*>(results[17]) + 1;
  CHECK_REFUSED(layouts.overlaps(inputs.data(), results.data()), "out 17 and out 4321");
}

TEST_CASE("a long result is found behind the short ones in its gaps") {
  host::Ints memory(100);
  const TensorType one{DType::i32, {1}};
  const Layouts layouts({one}, {{DType::i32, {2}, {90}}, one, one});
  const std::vector<void*> results{&memory[0], &memory[10], &memory[20]};
  const void* input = &memory[90];
  CHECK(layouts.overlaps(&input, results.data()) == std::vector<Overlap>{{0, 0, false}});
  input = &memory[89];
  CHECK(layouts.overlaps(&input, results.data()).empty());
}
