#include <doctest/doctest.h>
#include <fmt/core.h>

#include "tests/support/generator/data.hpp"
#include "tests/support/judge.hpp"
#include "tests/support/target.hpp"

namespace support {

TEST_CASE("a table with strided rows is packed, in every mode, without reading outside it") {
  if (!testing_cpu()) return;
  const std::vector<std::pair<Mode, std::string>> modes{
      {Mode::raise, "raise"}, {Mode::wrap, "wrap"}, {Mode::clip, "clip"}};
  Random random(1);
  for (const DType dtype : {DType::u8, DType::f32, DType::c128}) {
    for (const auto& [mode, name] : modes) {
      const Array x = draw_array(random, dtype, {3, 7, 41}, Flavour::wild);
      const Array turned = gather(x, reference::transpose(x.shape, {2, 1, 0}));
      Array i(DType::i64, {1500});
      for (Int k = 0; k < i.size(); ++k) {
        i.set(k, {static_cast<long double>(random.between(-41, 40))});
      }
      const Trial trial{fmt::format("take(x.T, i, 0, mode='{}')", name),
                        {{"x", x}, {"i", i}},
                        {gather(turned, reference::take(turned.shape, i, 0, mode))}};
      const ixjit::Runtime& runtime = targets().front().runtime;
      INFO(trial.expression);
      const ixjit::Plan plan =
          runtime.jit(trial.text()).plan({{dtype, x.shape}, {i.dtype, i.shape}});
      CHECK(plan.workspace_bytes() >= x.bytes.size());
      CHECK_VERDICT(judge(runtime, trial, arrange_plainly(trial), Route::plan));
      CHECK_VERDICT(judge(runtime, trial, arrange_randomly(trial, random)));
    }
  }
}

}  // namespace support
