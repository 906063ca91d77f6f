// Both sides of each limit, in a child with little memory, on a thread with little stack.

#include <algorithm>
#include <pthread.h>

#include "tests/jit/sandbox.hpp"
#include "tests/runtime/host_tensors.hpp"

using namespace ixjit;
using namespace host;

namespace {

/// The default of musl, and the least of any system.
constexpr std::size_t small_stack_bytes = std::size_t{128} << 10;
constexpr std::size_t spare_memory_bytes = std::size_t{256} << 20;

/// Whether `claim` holds there. A sanitizer needs much more of both, and gets it.
bool holds_in_tight_quarters(const std::function<bool()>& claim) {
  return 0 == sandbox::run_child([&] {
           if (sandbox::sanitized) return claim() ? 0 : 1;
           sandbox::cap_memory(spare_memory_bytes);
           pthread_attr_t attributes;
           pthread_attr_init(&attributes);
           pthread_attr_setstacksize(&attributes, small_stack_bytes);
           std::function<void()> body = [&] { _exit(claim() ? 0 : 1); };
           const auto start = [](void* given) -> void* {
             (*static_cast<decltype(body)*>(given))();
             return nullptr;
           };
           pthread_t thread = {};
           if (pthread_create(&thread, &attributes, start, &body) == 0) {
             pthread_join(thread, nullptr);
           }
           return 2;
         });
}

std::string times(std::size_t count, std::string_view piece) {
  std::string text;
  for (std::size_t copy = 0; copy < count; ++copy) text += piece;
  return text;
}

std::string nested(std::size_t depth, std::string_view opening, std::string_view closing) {
  return times(depth, opening) + "x" + times(depth, closing);
}

}  // namespace

TEST_CASE("what is past a limit is refused, with little memory and stack") {
  constexpr std::int64_t half = std::int64_t{1} << 62;
  const TensorType pair{DType::i32, {2}};
  struct Case {
    std::string text;
    std::vector<TensorType> types;
    const char* words;
  };
  const std::vector<Case> cases{
      {"x", {{DType::i32, Dims::filled(33, 1)}}, "the limit is 32"},
      {"x[(None,) * 32]", {pair}, "32"},
      {"reshape(x, [1] * 100000 + [2])", {pair}, "32"},
      {"x", std::vector(65537, pair), "the limit is 65536"},
      {"[x] * 65537", {pair}, "65536 results"},
      {"concat([x] * 65537)", {pair}, "limit of 65536"},
      {"split(x, 2 ** 40)", {{DType::i32, {std::int64_t{1} << 40}}}, "limit of 65536"},
      {"[x] * 2 ** 40", {pair}, "limit"},
      {"x" + times(1 << 20, " "), {pair}, "the limit is 1048576"},
      {nested(201, "x<x|x&x+x*(", ")"), {pair}, "200 deep"},
      {times(1 << 19, "["), {pair}, "200 deep"},
      {"x", {{DType::i16, {half}, {0}}}, "63 bits"},
      {"x", {{DType::u8, {2, 2}, {half, -half}}}, "63 bits"},
      {"tile(x, [2 ** 62])", {pair}, "63 bits"},
      {"pad(x, 2 ** 62)", {pair}, "63 bits"},
  };
  const Runtime runtime;
  Ints x = counting(2);
  for (const Case& each : cases) {
    CAPTURE(each.text.substr(0, 40));
    CHECK(holds_in_tight_quarters([&] {
      std::vector<Tensor> operands;
      for (const TensorType& type : each.types) operands.emplace_back(x.data(), type);
      const std::vector<std::string> messages{
          refusal([&] { runtime.jit(each.text).infer(each.types); }),
          refusal([&] { runtime.jit(each.text).plan(each.types); }),
          refusal([&] { runtime.jit(each.text)(operands); })};
      return std::ranges::all_of(messages, [&](const std::string& message) {
        return message.find(each.words) != std::string::npos;
      });
    }));
  }
}

TEST_CASE("what is just inside a limit works, with little memory and stack") {
  struct Case {
    std::string text;
    Ints expected;  ///< where x is 1, 2, 0
  };
  const std::vector<Case> cases{
      {nested(200, "x&x+x*(", ")"), {1, 2, 0}},
      {nested(200, "x[", "]"), {0, 1, 2}},
      {nested(200, "roll(", ", 1)"), {2, 0, 1}},
      {nested(200, "pad(", ", 1)") + "[199:202]", {0, 1, 2}},
      {"x" + times(600, "[x]"), {1, 2, 0}},
      {"-x" + times((1 << 20) - 2, " "), {-1, -2, 0}},
      {"flip(x[(None,) * 31]).T", {0, 2, 1}},
      {"broadcast_to(x, [2 ** 59, 3])[-1]", {1, 2, 0}},
  };
  const Runtime runtime;
  Ints x{1, 2, 0};
  for (const Case& each : cases) {
    CAPTURE(each.text.substr(0, 40));
    CHECK(holds_in_tight_quarters([&] {
      const Function function = runtime.jit(each.text);
      return ints_of(function({view(x)})[0]) == each.expected &&
             !function.plan({view(x).type()}).explain().empty();
    }));
  }
}

TEST_CASE("memory that was freed serves a compile, though malloc still has it mapped" *
          doctest::skip(sandbox::sanitized)) {
  const Runtime runtime({.cache_size = 0});
  Ints x{1, 2, 0};
  CHECK(holds_in_tight_quarters([&] {
    sandbox::uncap_memory();
    std::vector<std::string> blocks(2000, std::string(50000, '.'));
    [[maybe_unused]] const std::string pins_the_heap = std::move(blocks.back());
    blocks.clear();
    sandbox::cap_memory(std::size_t{4} << 20);
    return ints_of(runtime.jit("flip(x)")({view(x)})[0]) == Ints{0, 2, 1};
  }));
}

TEST_CASE("a short text cannot trace without end" * doctest::skip(sandbox::sanitized)) {
  const std::string text = "[" + times(33, "split(x, 65536)[0], ") + "]";
  CHECK_REFUSED(Runtime().jit(text).infer({{DType::u8, {65536}}}), "past the limit");
}
