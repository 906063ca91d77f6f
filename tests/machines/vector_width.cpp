#include <doctest/doctest.h>
#include <ixjit/ixjit.hpp>

#include "tests/machines/runtimes.hpp"

namespace machines {

TEST_CASE("each schedule uses the whole vectors of the CPU that it is for") {
  struct Case {
    const char* expression;
    std::vector<const char*> types;
  };
  const std::vector<Case> cases{
      {"x[:, 1:]", {"f32[200,300]"}},
      {"x[:, 1:]", {"f32[90000,300]"}},
      {"x[:, ::-2]", {"f32[200,300]"}},
      {"x[:, 1:4]", {"f32[999,5]"}},
      {"concat([a, b], 1)", {"u8[999,3]", "u8[999,1]"}},
      {"x.T", {"f32[200,300]"}},
      {"x.T", {"u8[200,300]"}},
      {"astype(x, 'bf16')", {"f32[9999]"}},
      {"astype(x, 'f16')", {"f64[9999]"}},
      {"x[i]", {"f32[90000,100]", "i64[3000]"}},
      {"x[i]", {"f32[900000]", "i64[90000]"}},
      {"index_reduce(x, i, v, 0, reduce='add')", {"f32[99,64]", "i64[50]", "f32[50,64]"}},
      {"index_reduce(x, i, v, 0, reduce='amax')", {"f32[90000,64]", "i64[90000]", "f32[90000,64]"}},
      {"index_reduce(x, i, v, 0, reduce='add')", {"f32[1000]", "i64[900000]", "f32[900000]"}},
      {"compact(x, m, 5000)", {"f32[9999]", "bool[9999]"}},
      {"where(m, x, 0)", {"bool[9999]", "f32[9999]"}},
  };
  // How each spells a whole vector that is loaded or stored.
  const std::vector<std::pair<std::string, std::string>> registers{
      {"x86-64-v2", "%xmm"}, {"x86-64-v3", "%ymm"}, {"x86-64-v4", "%zmm"}, {"neoverse-n1", "\tq"}};
  for (const auto& [cpu, name] : registers) {
    const ixjit::Runtime runtime = linking_for(cpu);
    for (const auto& [expression, spelled] : cases) {
      std::vector<ixjit::TensorType> types;
      for (const char* type : spelled) types.push_back(ixjit::parse_type(type));
      // In place, so that a scatter's kernel is not taken for the copy before it.
      ixjit::PlanOptions options;
      if (std::string_view(expression).starts_with("index_reduce")) options.in_place = {0};
      const std::string assembly = runtime.jit(expression).plan(types, options).explain("asm");
      CHECK_MESSAGE(assembly.find(name) != std::string::npos, cpu, ": ", std::string(expression),
                    " on ", std::string(spelled[0]));
    }
  }
}

}  // namespace machines
