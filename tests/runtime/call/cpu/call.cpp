#include <atomic>
#include <ixjit/internal/calls.hpp>
#include <thread>

#include "tests/jit/sandbox.hpp"
#include "tests/runtime/host_tensors.hpp"

using namespace ixjit;
using namespace host;

TEST_CASE("a signature is traced once, and its kernel serves other functions") {
  const Runtime runtime;
  int traces = 0;
  const Function flipped = runtime.jit([&](const Expr& x) {
    ++traces;
    return flip(x);
  });
  Ints x = counting(4);
  for (int call = 0; call < 3; ++call) CHECK(ints_of(flipped({view(x)})[0]) == Ints{3, 2, 1, 0});
  CHECK(ints_of(flipped({view(x, {2}, {2})})[0]) == Ints{2, 0});
  CHECK(traces == 2);
  runtime.jit("x[::-1]")({view(x)});
  CHECK(runtime.stats().plans == 3);
  CHECK(runtime.stats().compiles == 2);
  CHECK(runtime.stats().memory_hits == 1);
}

TEST_CASE("the table of plans is bounded, and keeps what is in use") {
  int traces = 0;
  const Function nothing = Runtime().jit([&](const Expr& x) {
    ++traces;
    return reshape(x, x.shape());  // pins, so each shape has a plan
  });
  Ints x(1);
  for (std::int64_t width = 1; width <= 5000; ++width) {
    nothing({view(x, {0, width})});
    nothing({view(x, {0})});
  }
  CHECK(traces == 5001);
  for (std::int64_t width = 1500; width <= 5000; ++width) nothing({view(x, {0, width})});
  CHECK(traces == 5001);
  nothing({view(x, {0, 1})});
  CHECK(traces == 5002);
}

TEST_CASE("large plans leave the table sooner, one at a time") {
  constexpr std::size_t mebibyte = 1 << 20;
  const Function look_up = Runtime().jit([](const Expr& x) {
    return x[std::vector<std::int64_t>(mebibyte / sizeof(std::int64_t), x.extent(0) - 1)];
  });
  Ints x(30);
  for (std::int64_t length = 2; length < 30; ++length) {
    const std::size_t before = held_bytes(look_up);
    look_up({view(x, {length})});
    CHECK(held_bytes(look_up) >= before);
  }
  CHECK(held_bytes(look_up) > 15 * mebibyte);
  CHECK(held_bytes(look_up) < 18 * mebibyte);
}

TEST_CASE("the host can end a planning, and the function then works") {
  static bool is_asked_to_stop = false;
  const Runtime runtime;
  set_interrupt_check(runtime, [] {
    if (std::exchange(is_asked_to_stop, false)) throw std::logic_error("stop");
  });
  const auto ask_to_stop = [] {
    is_asked_to_stop = true;
    std::this_thread::sleep_for(std::chrono::milliseconds(70));
  };
  bool asks = true;
  const Function flipped = runtime.jit([&](const Expr& x) {
    const Expr result = flip(x);
    if (asks) ask_to_stop();  // tracing is over, so it is lowering that notices
    return result;
  });
  Ints x = counting(3);
  CHECK_THROWS_WITH_AS(flipped({view(x)}), "stop", std::logic_error);
  CHECK_THROWS_WITH_AS(flipped.plan({view(x).type()}), "stop", std::logic_error);
  asks = false;
  CHECK_THROWS_WITH_AS(flipped({view(x)}, {}, {.before_long_work = ask_to_stop}), "stop",
                       std::logic_error);
  CHECK(runtime.stats().compiles == 0);
  CHECK(ints_of(flipped({view(x)})[0]) == Ints{2, 1, 0});
}

TEST_CASE("a setting in a tensor is read at each call, and traced again once it has changed") {
  const Runtime runtime;
  Ints x = counting(5);
  Ints n(2);
  for (const char* text : {"roll(x, n)", "roll(x, n + 0)"}) {
    const Function rolled = runtime.jit(text);
    const std::uint64_t before = runtime.stats().plans;
    for (int round = 0; round < 2; ++round) {
      n[1] = 1;
      CHECK(ints_of(rolled({view(x), view(n, {}, {}, 1)})[0]) == Ints{4, 0, 1, 2, 3});
      n[1] = -2;
      CHECK(ints_of(rolled({view(x), view(n, {}, {}, 1)})[0]) == Ints{2, 3, 4, 0, 1});
    }
    CHECK(runtime.stats().plans == before + 2);
  }
}

TEST_CASE("settings are read one after another, through any strides") {
  const Function window = Runtime().jit("reshape(x[a:b], shape)");
  Ints x = counting(9);
  Ints bounds{1, 7};
  Ints shape{3, 99, 2};
  const auto call = [&] {
    return window(
        {view(x), view(bounds, {}), view(bounds, {}, {}, 1), view(shape, {2}, {-2}, 2)})[0];
  };
  CHECK(call().shape() == Dims{2, 3});
  bounds = {1, 9};
  shape = {4, 99, 2};
  CHECK(ints_of(call()) == Ints{1, 2, 3, 4, 5, 6, 7, 8});
  bounds = {1, 7};
  CHECK_REFUSED(call(), "reshape");
}

TEST_CASE("results keep their nesting") {
  Ints x = counting(2);
  const Results results = call_nested(
      Runtime().jit([](const Expr& a) { return std::tuple{a, none, std::array{flip(a), a}}; }),
      {view(x)});
  REQUIRE(results.tensors.size() == 3);
  CHECK(ints_of(results.tensors[1]) == Ints{1, 0});
  CHECK(results.tensors[0].data() != x.data());
  CHECK(results.nesting->kind == Argument::Kind::tuple);
  CHECK(results.nesting->items.at(1).kind == Argument::Kind::none);
  CHECK(results.nesting->items.at(2).kind == Argument::Kind::list);
}

TEST_CASE("one function follows how out overlaps its input from call to call") {
  const Function flipped = Runtime().jit("flip(x)");
  const Ints start = counting(8);
  for (int round = 0; round < 2; ++round) {
    for (const auto& [offset, expected] : {std::pair(4, Ints{0, 1, 2, 3, 3, 2, 1, 0}),
                                           {0, Ints{3, 2, 1, 0, 4, 5, 6, 7}},
                                           {1, Ints{0, 3, 2, 1, 0, 5, 6, 7}}}) {
      Ints x = start;
      const Tensor out = view(x, {4}, {}, offset);
      CHECK(flipped({view(x, {4})}, {out})[0].data() == out.data());
      CHECK(x == expected);
    }
  }
}

TEST_CASE("outs may interleave, but not overlap") {
  const Function halves = Runtime().jit("split(x, 2)");
  Ints x = counting(6);
  Ints out(6);
  halves({view(x)}, {view(out, {3}, {2}), view(out, {3}, {2}, 1)});
  CHECK(out == Ints{0, 3, 1, 4, 2, 5});
  CHECK_REFUSED(halves({view(x)}, {view(out, {3}, {2}), view(out, {3}, {1}, 1)}),
                "out 0 and out 1");
  CHECK_REFUSED(halves({view(x)}, {view(out, {3}), view(out, {3}, {0}, 4)}), "out 1 is i32[3]{0}");
}

TEST_CASE("bad operands are refused, also where their signature is warm") {
  const Function same = Runtime().jit("copy(x)");
  Ints x = counting(3);
  Ints y(4);
  const TensorType type{DType::i32, {3}};
  same({view(x)}, {view(y, {3})});
  CHECK_REFUSED(same({view(x)}, {Tensor(std::as_const(y).data(), type)}), "out 0 is read-only");
  CHECK_REFUSED(same({Tensor(nullptr, type)}, {view(y, {3})}), "operand x has a null pointer");
  CHECK_REFUSED(same({Tensor(x.data(), type, Device::cuda(1))}), "operand x is on cuda:1");
  CHECK_REFUSED(same({view(x)}, {view(y)}), "out 0 is i32[4], but the result is i32[3]");
  CHECK_REFUSED(same({view(x)}, {Tensor(y.data(), {DType::f32, {3}})}), "out 0 is f32[3]");
  CHECK_REFUSED(same({view(x)}, {view(y, {3}), view(x)}), "out has 2 tensors");
  CHECK_REFUSED(same({view(x), view(x)}), "takes 1 operand (x), but was given 2");
  CHECK_REFUSED(same({view(x, {3}, {1, 1})}), "1 extents but 2 strides");
  CHECK_REFUSED(same({view(x, {-3})}), "negative extent");
  CHECK_REFUSED(same({view(x, Dims::filled(33, 1))}), "rank 33");
  CHECK(refusal([&] { same({view(x, {std::int64_t{1} << 58}, {0})}); }, ErrorKind::memory)
            .starts_with("cannot allocate"));
}

TEST_CASE("a value kept from another trace is refused") {
  std::optional<Expr> kept;
  const Function hoarder = Runtime().jit([&](const Expr& x) { return kept ? *kept : *(kept = x); });
  Ints x = counting(3);
  hoarder({view(x)});
  CHECK_REFUSED(hoarder({view(x, {1})}), "another trace");
}

TEST_CASE("65,536 operands and results are taken, and no more") {
  constexpr std::size_t most = 65536;
  const Runtime runtime;
  const Function last = runtime.jit([](const std::vector<Expr>& xs) { return xs.back(); });
  Ints x = counting(most + 1);
  std::vector<Tensor> operands;
  for (std::size_t at = 0; at < most; ++at) operands.push_back(view(x, {1}, {}, at));
  CHECK(ints_of(last(operands, {view(x, {1}, {}, 5)})[0]) == Ints{most - 1});
  operands.push_back(view(x, {1}, {}, most));
  CHECK_REFUSED(last(operands), "the limit is 65536");
  const Function many = runtime.jit([](const Expr& a) { return std::vector(most + 1, a); });
  CHECK_REFUSED(many({view(x)}), "65536 results at most");
}

TEST_CASE("a context lends its allocators and its threads") {
  Ints x = counting(1 << 20);
  Ints made(x.size());
  std::vector<std::byte> scratch;
  int loops = 0;
  int warnings = 0;
  const Context context{
      .parallel_for =
          [&](std::int64_t count, const auto& task) {
            ++loops;
            for (std::int64_t index = count; index-- > 0;) task(index);
          },
      .allocate = [&](std::size_t, const TensorType& type) { return Tensor(made.data(), type); },
      .allocate_workspace =
          [&](std::size_t bytes) {
            scratch.resize(bytes + 1);
            return Tensor(scratch.data() + 1, {});
          },
      .before_long_work = [&] { ++warnings; }};
  const Function flipped = Runtime({.threads = 4}).jit("flip(x)");
  CHECK(flipped({view(x)}, {}, context)[0].data() == made.data());
  CHECK(made == Ints(x.rbegin(), x.rend()));
  CHECK(loops > 0);
  CHECK(warnings > 0);
  flipped({view(made)}, {view(made)}, context);
  CHECK(made == x);
  CHECK(!scratch.empty());

  const Context careless{
      .allocate = [&](std::size_t, const TensorType&) { return view(made, {3}); }};
  CHECK_REFUSED(flipped({view(x)}, {}, careless), "allocate gave i32[3]");
}

TEST_CASE("exceptions of a tracer or a callback pass through, and the function still works") {
  struct Foreign {};
  bool throwing = true;
  const Function same =
      Runtime().jit([&](const Expr& x) { return throwing ? throw Foreign() : x; });
  Ints x = counting(3);
  CHECK_THROWS_AS(same({view(x)}), Foreign);
  throwing = false;
  CHECK_THROWS_AS(same({view(x)}, {}, {.before_long_work = [] { throw Foreign(); }}), Foreign);
  CHECK_THROWS_AS(
      same({view(x)}, {}, {.allocate = [](auto, const auto&) -> Tensor { throw Foreign(); }}),
      Foreign);
  CHECK(ints_of(same({view(x)})[0]) == x);
}

TEST_CASE("a tracer may call functions, and is not running when a lock may be dropped") {
  const Runtime runtime;
  Ints x = counting(3);
  Ints n{1};
  bool tracing = false;
  const Function outer = runtime.jit([&](const Expr& a, const Expr& shift) {
    CHECK(ints_of(runtime.jit("flip(x)")({view(x)})[0]) == Ints{2, 1, 0});
    tracing = true;
    const Expr rolled = roll(a, shift + 1);
    tracing = false;
    return rolled;
  });
  const Context context{.before_long_work = [&] { CHECK(!tracing); }};
  CHECK(ints_of(outer({view(x), view(n, {})}, {}, context)[0]) == Ints{1, 2, 0});
}

TEST_CASE("threads call one function on new and warm signatures, while another forks") {
  const Runtime runtime({.threads = 2});
  const Function flipped = runtime.jit("flip(x)");
  const auto flips = [&](std::size_t length) {
    Ints x = counting(length);
    return ints_of(flipped({view(x)})[0]) == Ints(x.rbegin(), x.rend());
  };
  std::atomic<int> wrong = 0;
  std::vector<std::thread> threads;
  for (std::size_t thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&, thread] {
      for (std::size_t call = 0; call < 600; ++call) {
        wrong += flips(1 + call * (thread + 1) % 200) ? 0 : 1;
      }
    });
  }
  for (int fork = 0; fork < 4; ++fork) {
    CHECK(sandbox::run_child([&] { return flips(7) && flips(1 << 20) ? 0 : 1; }) == 0);
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(wrong == 0);
  CHECK(runtime.stats().plans < 30);
}
