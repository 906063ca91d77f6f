// Many masks or settings in one function, side by side or each from the one before.

#include <algorithm>

#include "runtime/runtime_state.hpp"
#include "tests/runtime/host_tensors.hpp"

using namespace ixjit;
using namespace host;

namespace {

/// Grows with the steps that have been planned.
std::uint64_t kernels_asked_for(const Runtime& runtime) {
  const Stats stats = runtime.stats();
  return stats.compiles + stats.memory_hits + stats.disk_hits;
}

}  // namespace

TEST_CASE("masks that follow from one another cost work in proportion to their number") {
  const auto work_of = [](int masks) {
    const Runtime runtime;
    Runtime::State::of(runtime).baking = Baking::nothing;
    const Function sieve = runtime.jit([masks](Expr x) {
      for (int round = 0; round < masks; ++round) x = flip(x[x != round]);
      return x;
    });
    for (const int shift : {0, 0, 7}) {
      Ints x = counting(300);
      std::ranges::rotate(x, x.begin() + shift);
      Ints expected = x;
      std::erase_if(expected, [&](int value) { return value < masks; });
      CHECK(ints_of(sieve({view(x)})[0]) == expected);
    }
    CHECK(runtime.stats().plans == 1);
    return kernels_asked_for(runtime);
  };
  CHECK(work_of(200) < 12 * work_of(20));
}

TEST_CASE("settings that follow from one another are right, in place too") {
  const Function walk = Runtime().jit([](Expr x) {
    for (int round = 0; round < 40; ++round) x = roll(x, x[0]);
    return x;
  });
  Ints x{3, 1, 4, 1, 5, 2, 6};
  for (int call = 0; call < 3; ++call) {
    Ints expected = x;
    for (int round = 0; round < 40; ++round) {
      std::ranges::rotate(expected, expected.end() - expected[0]);
    }
    walk({view(x)}, {view(x)});
    CHECK(x == expected);
  }
}

TEST_CASE("a bad index is found behind values that were carried") {
  const Function function = Runtime().jit([](Expr x, const Expr& i) {
    for (int round = 0; round < 30; ++round) {
      x = x[x != -1 - round];
      if (round == 20) std::ignore = x[i];
    }
    return x;
  });
  Ints x = counting(5);
  Ints i{4};
  CHECK(ints_of(function({view(x), view(i)})[0]) == x);
  i[0] = 5;
  CHECK(refusal([&] { function({view(x), view(i)}); }, ErrorKind::index).find("index 5") !=
        std::string::npos);
}

TEST_CASE("a call with more masks than the table has room for plans only once") {
  constexpr int groups = 5000;
  int traces = 0;
  const Function group = Runtime().jit([&](const Expr& x) {
    ++traces;
    std::vector<Expr> parts;
    for (int label = 0; label < groups; ++label) parts.push_back(x[x == label]);
    return parts;
  });
  Ints x{7, 4999, 7};
  for (int call = 0; call < 2; ++call) {
    const std::vector<Tensor> parts = group({view(x)});
    CHECK(ints_of(parts[7]) == Ints{7, 7});
    CHECK(ints_of(parts[8]).empty());
  }
  CHECK(traces == 1);
}
