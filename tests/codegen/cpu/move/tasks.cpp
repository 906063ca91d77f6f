#include <doctest/doctest.h>

#include "tests/support/generator/data.hpp"
#include "tests/support/judge.hpp"
#include "tests/support/target.hpp"

namespace support {

TEST_CASE("rows by a mask are read from a column-major table, on both sides of a strip") {
  if (!testing_cpu()) return;
  Random random(1);
  const std::vector<std::pair<DType, Shape>> tables{
      {DType::f32, {3, 1500}},  {DType::f32, {16, 1100}},  {DType::u8, {71, 1100}},
      {DType::f64, {23, 1100}}, {DType::c128, {17, 1100}}, {DType::i16, {5, 13, 1100}}};
  for (std::size_t turn = 0; const auto& [dtype, shape] : tables) {
    const Array x = draw_array(random, dtype, shape, Flavour::wild);
    const Array table =
        gather(x, reference::transpose(shape, shape.size() == 2 ? Shape{1, 0} : Shape{2, 1, 0}));
    Array m(DType::boolean, {shape.back()});
    for (unsigned char& flag : m.bytes) flag = random.one_in(3) ? 0 : 1;
    const Trial trial{.expression = "x.T[m]",
                      .operands = {{"x", x}, {"m", m}},
                      .expected = {gather(table, reference::subscript(table.shape, {m}))},
                      .reads_data = true};
    const Target& target = targets()[turn++ % targets().size()];
    INFO(target.name, "\n", describe(trial, arrange_plainly(trial)));
    CHECK_VERDICT(judge(target.runtime, trial, arrange_plainly(trial)));
  }
}

TEST_CASE("a large column-major table is read in strips by a mask, and packed for other indices") {
  const ixjit::Runtime runtime({.cpu = "x86-64-v3"});
  const ixjit::TensorType table = ixjit::parse_type("f32[64,40000]");
  const std::size_t table_bytes = 64 * 40000 * 4;
  const ixjit::Plan masked =
      runtime.jit("compact(x.T, m, 20000)").plan({table, ixjit::parse_type("bool[40000]")});
  const std::string schedule = masked.explain("schedule");
  CHECK_MESSAGE(schedule.find("512 in 20000 by 16 in 64") != std::string::npos, schedule);
  CHECK(masked.workspace_bytes() < table_bytes);
  CHECK(runtime.jit("x.T[i]").plan({table, ixjit::parse_type("i64[20000]")}).workspace_bytes() >=
        table_bytes);
}

}  // namespace support
