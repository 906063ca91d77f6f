// Calls whose sizes keep changing: one plan serves them, and only where it holds.

#include <fmt/core.h>
#include <ixjit/internal/calls.hpp>
#include <ixjit/internal/expressions.hpp>
#include <random>

#include "tests/jit/sandbox.hpp"
#include "tests/runtime/call/cpu/allocations.hpp"
#include "tests/runtime/host_tensors.hpp"

using namespace ixjit;
using namespace host;

namespace {

constexpr std::uint64_t few_plans = 8;

Ints mirrored(std::int64_t rows, std::int64_t columns, std::int64_t row_stride) {
  Ints expected;
  for (std::int64_t row = rows; row-- > 0;) {
    for (std::int64_t column = 0; column < columns; ++column) {
      expected.push_back(static_cast<std::int32_t>(row * row_stride + column));
    }
  }
  return expected;
}

}  // namespace

TEST_CASE("a few plans serve all extents and strides") {
  const Runtime runtime;
  const Function flipped = runtime.jit("flip(x, 0)");
  Ints x = counting(4000);
  std::mt19937 random(1);
  for (int call = 0; call < 500; ++call) {
    const auto rows = static_cast<std::int64_t>(random() % 40);
    const auto columns = static_cast<std::int64_t>(random() % 40);
    const auto stride = static_cast<std::int64_t>(41 + random() % 40);
    const Tensor result = flipped({view(x, {rows, columns}, {stride, 1})})[0];
    REQUIRE(result.shape() == Dims{rows, columns});
    REQUIRE(ints_of(result) == mirrored(rows, columns, stride));
  }
  CHECK(runtime.stats().plans <= few_plans);
}

TEST_CASE("a plan for other sizes takes no malformed type") {
  const Function flipped = Runtime().jit("flip(x, 0)");
  Ints x = counting(100);
  for (const std::int64_t size : {3, 4, 5}) flipped({view(x, {size, size}, {2 * size + 1, 2})});
  constexpr std::int64_t huge = std::int64_t{1} << 39;
  CHECK_REFUSED(flipped({view(x, {-2, 5}, {11, 2})}), "negative extent");
  CHECK_REFUSED(flipped({view(x, {huge, 5}, {huge, 2})}), "does not fit in 63 bits");
  CHECK_REFUSED(flipped({view(x, {huge, huge}, {11, 2})}), "does not fit in 63 bits");
}

TEST_CASE("passed numbers vary, and a branch on one is taken anew") {
  const Runtime runtime;
  const Function window = runtime.jit([](const Expr& x) {
    const Size start = passed_number(0);
    return start < 50 ? roll(x, integer_scalar(start)) : x + integer_scalar(start);
  });
  Ints x = counting(100);
  for (std::int64_t call = 0; call < 300; ++call) {
    const std::int64_t start = call * 37 % 100;
    const Ints result = ints_of(call_nested(window, {view(x)}, {}, {}, {start}).tensors[0]);
    REQUIRE(result[0] == (start < 50 ? (100 - start) % 100 : start));
  }
  CHECK(runtime.stats().plans <= few_plans);
  CHECK_REFUSED(window({view(x)}), "asks for number 0, but was passed 0");
}

TEST_CASE("counts of masks and settings in tensors vary like extents") {
  const Runtime runtime;
  const Function chosen = runtime.jit("roll(x[x < limit][x[x < limit] % 2 == 0], n)");
  Ints x = counting(200);
  std::mt19937 random(1);
  for (int call = 0; call < 300; ++call) {
    const auto length = static_cast<std::int32_t>(call < 100 ? 200 : 1 + random() % 200);
    Ints limit{static_cast<std::int32_t>(random() % 200)};
    Ints n{static_cast<std::int32_t>(random() % 300)};
    const std::int32_t count = (std::min(length, limit[0]) + 1) / 2;
    Ints expected(count);
    for (std::int32_t at = 0; at < count; ++at) expected[(at + n[0]) % count] = 2 * at;
    REQUIRE(ints_of(chosen({view(x, {length}), view(limit, {}), view(n, {})})[0]) == expected);
  }
  CHECK(runtime.stats().plans <= 4 * few_plans);
}

TEST_CASE("an out follows the sizes, and its overlaps are found at each") {
  const Runtime runtime;
  const Function flipped = runtime.jit("flip(x)");
  for (std::int64_t length = 2; length < 100; ++length) {
    for (const std::int64_t offset : {std::int64_t{0}, length - 1, length}) {
      Ints x = counting(200);
      Ints expected = x;
      for (int at = 0; at < length; ++at) expected[offset + length - 1 - at] = at;
      flipped({view(x, {length})}, {view(x, {length}, {}, offset)});
      REQUIRE(x == expected);
    }
  }
  CHECK(runtime.stats().plans <= 3 * few_plans);
  Ints x(200);
  CHECK_REFUSED(flipped({view(x, {50})}, {view(x, {51}, {}, 100)}), "out 0 is i32[51]");
}

TEST_CASE("an out whose strides change is refused once its elements overlap") {
  const Function same = Runtime().jit("copy(x)");
  Ints x(100);
  Ints y(100);
  for (const std::int64_t stride : {9, 8, 7})
    same({view(x, {3, 5})}, {view(y, {3, 5}, {stride, 1})});
  CHECK_REFUSED(same({view(x, {3, 5})}, {view(y, {3, 5}, {4, 1})}), "whose elements may overlap");
}

TEST_CASE("an input that is written is checked at each of its sizes") {
  const Function add_to = Runtime().jit([](const Expr& x, const Expr& y) {
    expect_writes();
    declare({.writes = {{0, x + y}}, .is_distinct = {true, true}});
    return none;
  });
  Ints x(200, 1);
  const auto call = [&](std::int64_t width, std::int64_t stride) {
    add_to({view(x, {2, width}, {stride, 1}), view(x, {width}, {}, 100)});
  };
  for (const std::int64_t width : {10, 11, 12}) call(width, width + 20);
  CHECK(std::accumulate(x.begin(), x.end(), 0) == 200 + 2 * 33);
  CHECK_REFUSED(call(13, 12), "whose elements may overlap");
  CHECK_REFUSED(call(13, 90), "writes to x0, which may overlap x1");
}

TEST_CASE("a bad index is told in the numbers of its own call") {
  const Runtime runtime;
  const Function taken = runtime.jit("x[i]");
  Ints x(100);
  Ints i(100);
  for (std::int64_t size = 3; size < 8; ++size) taken({view(x, {size}), view(i, {size, size})});
  const std::uint64_t plans = runtime.stats().plans;
  i[2 * 9 + 4] = 20;
  const std::string message =
      refusal([&] { taken({view(x, {20}), view(i, {6, 9})}); }, ErrorKind::index);
  CHECK(doctest::String(message.c_str()) ==
        doctest::Contains("index 20 at i[2, 4] is out of range for axis 0 of extent 20"));
  CHECK(runtime.stats().plans == plans);
}

TEST_CASE("new sizes neither grow the table nor allocate") {
  const Runtime runtime;
  const Function flipped = runtime.jit("flip(x, 0)");
  Ints x(400 * 9);
  Ints y(x.size());
  const auto call_with_new_sizes = [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t call = first; call < last; ++call) {
      const Dims shape{2 + call % 3, 9};
      flipped({view(x, shape, {10 + call / 3, 0})}, {view(y, shape)});
    }
  };
  call_with_new_sizes(0, 300);
  const std::size_t bytes = held_bytes(flipped);
  const std::size_t before = allocations::count;
  call_with_new_sizes(300, 900);
  CHECK(held_bytes(flipped) == bytes);
  CHECK(allocations::count - before == 600);  // the list of results
}

TEST_CASE("the bare way in runs a plan that is there, and only such a one") {
  const Function flipped = Runtime().jit("flip(x)");
  Ints x = counting(50);
  Ints made;
  const AllocateBare allocate = [&](DType, std::span<const std::int64_t> shape) {
    made.resize(shape[0]);
    return made.data();
  };
  const auto call = [&](std::int64_t length) {
    return call_bare(flipped, {{x.data(), DType::i32, {&length, 1}, {}}}, {}, allocate, {});
  };
  CHECK(!call(30));
  flipped({view(x, {30})});
  CHECK(call(30));
  CHECK(!call(31));
  flipped({view(x, {31})});
  REQUIRE(call(40));
  CHECK(made == Ints(x.rend() - 40, x.rend()));
  CHECK(!call(-1));
}

TEST_CASE("a later trace adopts the numbers of an earlier call") {
  const Runtime runtime;
  std::shared_ptr<const Tape> tape;
  Size doubled;
  const Function forward = runtime.jit([&](const Expr& x) {
    tape = current_tape();
    doubled = 2 * extents_of(x)[0];
    declare({.note = std::make_shared<int>()});
    return x;
  });
  const Function backward = runtime.jit([&](const Expr& g) {
    adopt_tape(tape);
    return g + integer_scalar(doubled);
  });
  Ints x(50);
  for (const std::int64_t length : {20, 21}) forward({view(x, {length})});
  for (std::int32_t length = 22; length < 30; ++length) {
    const Dims inputs = call_nested(forward, {view(x, {length})}).tape_inputs;
    CHECK(ints_of(call_nested(backward, {view(x, {1})}, {}, {}, inputs).tensors[0])[0] ==
          2 * length);
  }
}

TEST_CASE("the log names the guard that made a call plan again") {
  const std::string log = sandbox::standard_error_of([] {
    const Function halved =
        Runtime({.log = true})
            .jit([](const Expr& x) { return extents_of(x)[0] <= 40 ? flip(x) : copy(x); },
                 {.name = "f"});
    Ints x(50);
    for (const std::int64_t length : {30, 31, 32, 45}) halved({view(x, {length})});
  });
  const doctest::String text(log.c_str());
  CHECK(text ==
        doctest::Contains("planning f on i32[31] again: it fails the guard 'x0.shape[0] == 30'"));
  CHECK(text == doctest::Contains("planning f on i32[45] again: it fails the guard '"));
  CHECK(text == doctest::Contains("x0.shape[0] <= 40'"));
  CHECK(log.find("i32[32]") == std::string::npos);
}
