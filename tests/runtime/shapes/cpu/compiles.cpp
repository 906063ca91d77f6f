// What gets compiled while shapes change, in one process and in the next.

#include <algorithm>
#include <cstring>
#include <fmt/core.h>
#include <ixjit/internal/cache.hpp>
#include <ixjit/internal/calls.hpp>
#include <ixjit/internal/expressions.hpp>
#include <map>
#include <numeric>
#include <random>

#include "tests/jit/sandbox.hpp"
#include "tests/runtime/host_tensors.hpp"

using namespace ixjit;
using namespace host;

namespace {

constexpr std::uint64_t compile_budget = 8;

/// Calls on operands whose contents do not matter.
class Caller {
 public:
  explicit Caller(const RuntimeOptions& options = {}) : runtime(options) {}

  /// Each text has one Function.
  void call(const std::string& text, const std::vector<std::string>& types) {
    std::vector<Tensor> inputs;
    for (const std::string& type : types) inputs.emplace_back(zeros_.data(), parse_type(type));
    if (!functions_.contains(text)) functions_.emplace(text, runtime.jit(text));
    functions_.at(text)(inputs);
  }

  std::uint64_t compiles() const { return runtime.stats().compiles; }

  Runtime runtime;

 private:
  std::map<std::string, Function> functions_;
  std::vector<char> zeros_ = std::vector<char>(8 << 20);
};

void grow_rows(Caller& caller, int first, int last) {
  for (int width = first; width <= last; ++width) {
    caller.call("flip(x, 0)", {fmt::format("f32[50,{}]", width)});
  }
}

}  // namespace

TEST_CASE("batch sizes 1 to 1,000 stay within the budget") {
  for (const char* text :
       {"x[:, 2:5]", "transpose(x, [0, 2, 1])", "transpose(x, [1, 0, 2])",
        "transpose(x, [2, 1, 0])", "concat([x, x], 1)", "take(x, [3, 1], axis=1)"}) {
    Caller caller;
    for (int batch = 1; batch <= 1000; batch += 1 + batch / 50) {
      caller.call(text, {fmt::format("f32[{},8,24]", batch)});
    }
    CHECK_MESSAGE(caller.compiles() <= compile_budget, std::string(text));
  }
}

TEST_CASE("a transpose whose every extent changes stays within the budget") {
  Caller caller;
  std::mt19937 random(1);
  const auto extent = [&] { return 8 + random() % 50; };
  for (int call = 0; call < 200; ++call) {
    caller.call("x.T", {fmt::format("f32[{},{},{}]", extent(), extent(), extent())});
  }
  CHECK(caller.compiles() <= compile_budget);
}

TEST_CASE("images that are padded to a multiple of 32 stay within the budget, and are right") {
  const Runtime runtime;
  std::mt19937 random(1);
  for (int image = 0; image < 300; ++image) {
    const auto height = static_cast<std::int64_t>(20 + random() % 150);
    const auto width = static_cast<std::int64_t>(20 + random() % 150);
    const std::int64_t top = (-height & 31) / 2;
    const std::int64_t left = (-width & 31) / 2;
    std::vector<std::int32_t> pixels(2 * height * width);
    std::iota(pixels.begin(), pixels.end(), 0);
    const std::string text = fmt::format("pad(x, [[0, 0], [{}, {}], [{}, {}]], value=-7)", top,
                                         (-height & 31) - top, left, (-width & 31) - left);
    const Tensor padded = runtime.jit(text)({{pixels.data(), {DType::i32, {2, height, width}}}})[0];

    const Dims& shape = padded.shape();
    std::vector<std::int32_t> expected(element_count(shape), -7);
    for (std::int64_t row = 0; row < 2 * height; ++row) {
      const std::int64_t start = (row / height * shape[1] + top + row % height) * shape[2] + left;
      std::copy_n(pixels.begin() + row * width, width, expected.begin() + start);
    }
    REQUIRE(std::memcmp(padded.data(), expected.data(), expected.size() * 4) == 0);
  }
  CHECK(runtime.stats().compiles <= compile_budget);
}

TEST_CASE("a KV cache that grows to 2,000 tokens on an inner axis stays within the budget") {
  Caller appended;
  Caller sliced;
  Caller innermost;
  Caller transposed;
  for (int tokens = 1; tokens <= 2000; tokens += 1 + tokens / 70) {
    const std::string cache = fmt::format("f16[2,4,{},64]", tokens);
    appended.call("concat([cache, new], 2)", {cache, "f16[2,4,1,64]"});
    sliced.call(fmt::format("cache[:, :, :{}]", tokens), {"f16[2,4,2048,64]"});
    innermost.call("concat([cache, new], -1)",
                   {fmt::format("f16[2,4,64,{}]", tokens), "f16[2,4,64,1]"});
    transposed.call("swapaxes(cache, 2, 3)", {cache});
  }
  CHECK(appended.compiles() <= compile_budget);
  CHECK(sliced.compiles() <= compile_budget);
  CHECK(innermost.compiles() <= compile_budget);
  CHECK(transposed.compiles() <= compile_budget);
}

TEST_CASE("a sliding window stays within the budget") {
  Caller sliced;
  Caller rolled;
  for (int end = 1; end <= 400; ++end) {
    sliced.call(fmt::format("x[:, {}:{}]", std::max(end - 128, 0), end), {"f32[16,400]"});
    rolled.call(fmt::format("roll(x, {}, 1)", end), {"f32[16,400]"});
  }
  CHECK(sliced.compiles() <= compile_budget);
  CHECK(rolled.compiles() <= compile_budget);
}

TEST_CASE("500 images of random height and width stay within the budget") {
  for (const char* text : {"transpose(x, [2, 0, 1])", "x[:, ::-1]", "x[8:-8, 8:-8, ::-1]",
                           "pad(x, [[2, 2], [2, 2], [0, 0]])", "x[::2, ::2]"}) {
    Caller caller;
    std::mt19937 random(1);
    for (int image = 0; image < 500; ++image) {
      const auto height = 32 + random() % 500;
      caller.call(text, {fmt::format("u8[{},{},3]", height, 32 + random() % 500)});
    }
    CHECK_MESSAGE(caller.compiles() <= compile_budget, std::string(text));
  }
}

TEST_CASE("expressions whose pieces come and go with their numbers stay within the budget") {
  for (const char* text : {"roll(x.T, 3)", "pad(x, [[a, b], [b, a]], mode='reflect')",
                           "roll(flip(repeat(x.T.reshape(-1), a), 0), b)[::-2]", "x[x % a < b]",
                           "pad(x, [[0, -x.shape[0] % 32], [0, -x.shape[1] % 32]])"}) {
    const Runtime runtime;
    const Function function = runtime.jit(text);
    Ints x = counting(60 * 60);
    std::mt19937 random(1);
    const auto between = [&](int low, int high) {
      return std::uniform_int_distribution(low, high)(random);
    };
    for (int call = 0; call < 1000; ++call) {
      Ints numbers{between(1, 9), between(0, 9)};
      std::vector<Tensor> inputs{view(x, {between(10, 60), between(10, 60)}), view(numbers, {}),
                                 view(numbers, {}, {}, 1)};
      inputs.resize(function.operands().size());
      function(inputs);
    }
    CHECK_MESSAGE(runtime.stats().compiles <= compile_budget, std::string(text));
  }
}

TEST_CASE("a concat of many pieces, each of any length, settles on a few plans") {
  for (const std::size_t count : {12, 100}) {
    const Runtime runtime;
    const Function joined = runtime.jit([](const std::vector<Expr>& xs) { return concat(xs, 0); });
    Ints x = counting(10);
    std::mt19937 random(1);
    for (int call = 0; call < 300; ++call) {
      std::vector<Tensor> pieces;
      Ints expected;
      while (pieces.size() < count) {
        const auto length = static_cast<std::int64_t>(random() % 10);
        pieces.push_back(view(x, {length}));
        expected.insert(expected.end(), x.begin(), x.begin() + length);
      }
      REQUIRE(ints_of(joined(pieces)[0]) == expected);
    }
    CHECK(runtime.stats().plans <= compile_budget);
  }
}

TEST_CASE("kernels for changing shapes give each shape its own result") {
  const Function mirrored = Runtime().jit("x[::-1, 1:]");
  for (int width = 1; width < 80; ++width) {
    Ints x = counting(3 * width);
    Ints expected;
    for (const int row : {2, 1, 0}) {
      for (int column = 1; column < width; ++column) expected.push_back(row * width + column);
    }
    CHECK(ints_of(mirrored({view(x, {3, width})})[0]) == expected);
  }
}

TEST_CASE("changing shapes affect neither plans nor other expressions") {
  Caller caller;
  grow_rows(caller, 100, 120);
  const std::uint64_t before = caller.compiles();
  const Function function = caller.runtime.jit("flip(x, 0)");
  for (const std::int64_t width : {130, 131, 132}) function.plan({{DType::f32, {50, width}}});
  CHECK(caller.compiles() == before + 3);
  caller.call("x[::-1]", {"f32[50,200]"});
  CHECK(caller.compiles() == before + 4);
}

TEST_CASE("a lambda that asks for extents, or captures a number, stays within the budget") {
  Ints x = counting(50 * 400);
  const Runtime asking;
  const Function halved =
      asking.jit([](const Expr& a) { return a[{Slice{}, Slice{0, a.extent(1) / 2}}]; });
  const Runtime capturing;
  for (std::int32_t width = 100; width < 400; ++width) {
    CHECK(ints_of(halved({view(x, {50, width})})[0]).back() == 49 * width + width / 2 - 1);
    const Function cut =
        capturing.jit([=](const Expr& a) { return a[{Slice{}, Slice{0, width}}]; });
    CHECK(ints_of(cut({view(x, {50, 400})})[0]).back() == 49 * 400 + width - 1);
  }
  CHECK(asking.stats().compiles <= compile_budget);
  CHECK(capturing.stats().compiles <= compile_budget);
}

TEST_CASE("a second process compiles nothing, for the same traffic or for other") {
  const sandbox::Folder folder;
  const RuntimeOptions options{.cache_dir = folder.path(), .cache_size = 1 << 30};
  Caller first(options);
  grow_rows(first, 1, 150);
  Caller same(options);
  grow_rows(same, 1, 150);
  CHECK(same.compiles() == 0);
  Caller other(options);
  for (int width = 149; width > 1; width -= 7) grow_rows(other, width, width);
  CHECK(other.compiles() == 0);

  CHECK(Cache(options).entries().size() == first.compiles());
  CHECK(Cache(options).clear().entries == first.compiles());
  CHECK(folder.files().empty());
}

TEST_CASE("calls prefer the shapes that were warmed") {
  const sandbox::Folder folder;
  const RuntimeOptions options{.cache_dir = folder.path(), .cache_size = 1 << 30};
  const Function ahead = Runtime(options).jit("x[::-1]");
  for (std::int64_t width = 100; width <= 110; ++width) {
    precompile(ahead, {{DType::f32, {50, width}}});
  }
  Caller warmed(options);
  grow_rows(warmed, 100, 110);
  CHECK(warmed.compiles() == 0);
  CHECK(warmed.runtime.stats().disk_hits == 11);
}

TEST_CASE("two lambdas share nothing by their name") {
  const sandbox::Folder folder;
  const Runtime runtime({.cache_dir = folder.path(), .cache_size = 1 << 30});
  bool varies = false;
  const auto wandering = [&](const Expr& a) { return varies = extents_of(a)[0].varies(), a; };
  const auto steady = [&](const Expr& a) { return varies = extents_of(a)[0].varies(), a; };
  Ints x(100);
  const auto varies_at = [&](const auto& body, std::initializer_list<std::int64_t> lengths) {
    const Function function = runtime.jit(body, {.name = "f"});
    for (const std::int64_t length : lengths) function({view(x, {length})});
    return varies;
  };
  CHECK(varies_at(wandering, {10, 11}));
  CHECK(varies_at(wandering, {12}));
  CHECK(!varies_at(steady, {12}));
  using Erased = std::function<Expr(const Expr&)>;
  CHECK(varies_at(Erased(wandering), {10, 11}));
  CHECK(!varies_at(Erased(steady), {12}));
}

TEST_CASE("a signature that proves hot is baked after all, once") {
  const Runtime runtime;
  const Function flipped = runtime.jit("flip(x, 0)");
  Ints x = counting(256 * 1030);
  for (std::int64_t width = 1020; width <= 1024; ++width) flipped({view(x, {256, width})});
  const std::uint64_t shared = runtime.stats().compiles;
  const auto call = [&](int times) {  // a MiB each
    while (--times > 0) flipped({view(x, {256, 1024})});
    return ints_of(flipped({view(x, {256, 1024})})[0])[1];
  };
  call(2000);
  CHECK(runtime.stats().compiles == shared);
  CHECK(call(100) == 255 * 1024 + 1);
  CHECK(runtime.stats().compiles == shared + 1);
}
