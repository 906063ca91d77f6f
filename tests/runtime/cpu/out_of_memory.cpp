// When memory runs out, a call ends in a memory error, and works once there is memory again.

#include "tests/jit/sandbox.hpp"
#include "tests/runtime/call/cpu/allocations.hpp"
#include "tests/runtime/host_tensors.hpp"

using namespace ixjit;
using namespace host;

namespace {

/// Where one of LLVM's empty functions precedes another, lld indexes the wrong one's unwind table,
/// and no exception can pass. Our presets link with it when they use clang.
#if defined(__clang__)
constexpr bool linked_by_lld = true;
#else
constexpr bool linked_by_lld = false;
#endif

enum class Ending : std::uint8_t { right, out_of_memory, wrong };

/// Parses, traces, compiles, loads and runs, and unloads again. `starve` comes after the operands
/// are made, and `relieve` before the result is looked at.
Ending gather_while_starved(const std::function<void()>& starve,
                            const std::function<void()>& relieve) {
  Ints x = counting(6);
  Ints i{4, 1};
  const std::vector operands{view(x), view(i)};
  std::vector<Tensor> results;
  Ending ending = Ending::right;
  starve();
  try {
    results = Runtime().jit("x[i] * 3")(operands);
  } catch (const Error& error) {
    ending = error.kind() == ErrorKind::memory ? Ending::out_of_memory : Ending::wrong;
  }
  relieve();
  return ending != Ending::right || ints_of(results[0]) == Ints{12, 3} ? ending : Ending::wrong;
}

Ending gather_with_plenty() {
  return gather_while_starved([] {}, [] {});
}

/// How that ends in a child, which must then be able to do it again.
int ending_in_child(const std::function<void()>& starve, const std::function<void()>& relieve) {
  return sandbox::run_child([&] {
    const Ending ending = gather_while_starved(starve, relieve);
    return static_cast<int>(gather_with_plenty() == Ending::right ? ending : Ending::wrong);
  });
}

}  // namespace

TEST_CASE("under any cap on memory a compile works or is a memory error" *
          doctest::skip(sandbox::sanitized)) {
  std::set<int> endings;
  for (std::size_t spare = 0; spare < std::size_t{128} << 20; spare = 2 * spare + 4096) {
    endings.insert(ending_in_child([&] { sandbox::cap_memory(spare); }, sandbox::uncap_memory));
  }
  CHECK(endings == std::set{int(Ending::right), int(Ending::out_of_memory)});
}

TEST_CASE("allocations may start to fail at any point of a compile, in LLVM too" *
          doctest::skip(linked_by_lld)) {
  REQUIRE(gather_with_plenty() == Ending::right);  // what is set up once is set up now
  const std::size_t before = allocations::count;
  gather_with_plenty();
  const std::size_t needed = allocations::count - before;
  const char* asked = std::getenv("IXJIT_TEST_COUNT");
  const std::size_t stride = 1 + needed / (asked == nullptr ? 30 : std::stoul(asked));
  for (std::size_t granted = 0; granted < needed; granted += stride) {
    CAPTURE(granted);
    const int ending =
        ending_in_child([&] { allocations::last_granted = allocations::count + granted; },
                        [] { allocations::last_granted = allocations::never; });
    CHECK((ending == int(Ending::out_of_memory) || ending == int(Ending::right)));
    if (granted == 0) CHECK(ending == int(Ending::out_of_memory));
  }
}

TEST_CASE("a result or a workspace that is too large to allocate is a memory error") {
  Ints x = counting(2);
  const Tensor huge = view(x, {std::int64_t{1} << 56}, {0});
  const Runtime runtime;
  for (const char* text : {"x + 1", "update(x, s_[[0, 1]], 7)[:2]", "x[x > 0]"}) {
    CAPTURE(text);
    CHECK(refusal([&] { runtime.jit(text)({huge}); }, ErrorKind::memory)
              .starts_with("cannot allocate"));
  }
}
