#include <doctest/doctest.h>
#include <ixjit/ixjit.hpp>
#include <numeric>
#include <string>
#include <vector>

namespace ixjit {
namespace {

Plan plan_for_cpu(const std::string& cpu, const char* expression,
                  const std::vector<const char*>& types) {
  std::vector<TensorType> inputs;
  for (const char* type : types) inputs.push_back(parse_type(type));
  return Runtime({.cpu = cpu}).jit(expression).plan(inputs);
}

}  // namespace

TEST_CASE("each pattern of a move finds its CPU schedule") {
  struct Case {
    const char* expression;
    std::vector<const char*> types;
    std::string techniques;
  };
  const std::vector<Case> cases{
      {"x[:, 7:-9]", {"f32[50,300]"}, "runs"},
      {"x[:, 7:-9]", {"f32[50000,300]"}, "streaming, runs"},
      {"x[:, ::-2]", {"f16[50,301]"}, "runs"},
      {"x[:, 1:4]", {"f32[999,6]"}, "short rows"},
      {"concat([a, b], 1)", {"u8[999,3]", "u8[999,1]"}, "short rows"},
      {"x.T", {"u8[3,999]"}, "short rows"},
      {"x.T", {"u8[999,3]"}, "runs"},
      {"x.T", {"f32[77,99]"}, "transpose"},
      {"astype(x.T, 'f32')", {"u8[77,99]"}, "transpose"},
      {"transpose(x, [1, 0, 2])", {"f32[77,99,2]"}, "transpose"},
      {"x.T", {"f64[3001,2999]"}, "transpose, streaming"},
      {"x.T", {"u8[999,12]"}, "transpose"},
      {"x.T", {"u8[14,999]"}, "transpose"},
      {"x.T", {"u8[3,50,60,3]"}, "transpose"},
      {"x[:, ::2].T", {"f32[77,99]"}, "transpose"},
      {"x.T", {"c128[77,99]"}, "transpose"},
      {"take(x, i, 1)", {"u8[40000,50]", "i64[50]"}, "runs, resolved indices"},
      {"x[i].T", {"f32[300,50]", "i64[400]"}, "transpose"},
      {"x[:, i]", {"u8[50,300]", "i64[4000]"}, "transpose"},
      {"transpose(x, [1, 0, 2])", {"u8[77,99,3]"}, "transpose"},
      {"x.T[i]", {"f32[50,300]", "i64[40]"}, "runs"},
      {"x[i]", {"f32[90000,100]", "i64[3000]"}, "looked-up rows, runs"},
      {"x[i]", {"f32[900000]", "i64[90000]"}, "runs, resolved indices, looked-up rows"},
      {"x[i]", {"f32[900]", "i64[9000]"}, "runs, resolved indices"},
      {"searchsorted(a, v)", {"f32[900]", "f32[9000]"}, "runs"},
      {"x[:, 0]", {"f32[999,100]"}, "general"},
  };
  for (const Case& given : cases) {
    const std::string schedule =
        plan_for_cpu("x86-64-v3", given.expression, given.types).explain("schedule");
    INFO(schedule);
    CHECK(schedule.substr(0, schedule.find('\n')) == "kernel for x86-64-v3: " + given.techniques);
  }
}

TEST_CASE("a long plain run in cache goes to memcpy, and no other") {
  const auto uses_memcpy = [](const char* expression, const char* type) {
    return plan_for_cpu("x86-64-v3", expression, {type}).explain("schedule").find("by memcpy") !=
           std::string::npos;
  };
  CHECK(uses_memcpy("x[:, 3:]", "f32[9,1027]"));
  CHECK_FALSE(uses_memcpy("x[:, 3:]", "f32[9,1026]"));
  CHECK_FALSE(uses_memcpy("x[:, 3:]", "f32[9000,1027]"));
  CHECK_FALSE(uses_memcpy("x[:, :2:-1]", "f32[9,1027]"));
  CHECK_FALSE(uses_memcpy("x[:, 3:] * 2", "f32[9,1027]"));

  std::vector<std::int32_t> counting(40003);
  std::vector<std::int32_t> shifted(40000);
  std::iota(counting.begin(), counting.end(), 0);
  Runtime().jit("x[3:]")({Tensor(counting.data(), {DType::i32, {40003}})},
                         {Tensor(shifted.data(), {DType::i32, {40000}})});
  CHECK(std::equal(shifted.begin(), shifted.end(), counting.begin() + 3));
}

TEST_CASE("operations that move the same bytes share a kernel") {
  const Runtime runtime;
  runtime.jit("copy(x)").plan({parse_type("f32[100,30]")});
  runtime.jit("reshape(x, [-1])").plan({parse_type("i16[7,900]")});
  runtime.jit("x[3:]").plan({parse_type("c128[500]")});
  CHECK(runtime.stats().compiles == 1);
}

}  // namespace ixjit
