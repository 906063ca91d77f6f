#include <doctest/doctest.h>
#include <ixjit/internal/expressions.hpp>

#include "tests/templates/types_only.hpp"

using namespace ixjit;

namespace {

/// The gradient of `text` for its f32 operands. It tells those that it reads, then after a colon
/// those that it does not reach.
std::string read_and_unreached(const std::string& text) {
  testing::TypesOnly trace;
  const Formula formula(text);
  std::vector<Expr> inputs;
  for (const std::string& name : formula.operands()) {
    inputs.push_back(trace.add(name == "i" ? "i64[4]" : name == "m" ? "bool[4]" : "f32[4]", name));
  }
  const Expr y = formula.evaluate(Argument(inputs).items()).tensor();
  const Expr g = trace.add(type_name(y), "g");

  std::vector<Expr> gradients;
  std::string unreached;
  const auto found = vjp_or_none({y}, inputs, {g});
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    if (found[k]) gradients.push_back(*found[k]);
    if (!found[k] && inputs[k].dtype() == DType::f32) unreached += formula.operands()[k];
  }
  std::string read;
  const std::vector<bool> flags = reads(gradients, inputs);
  for (std::size_t k = 0; k < inputs.size(); ++k) read += flags[k] ? formula.operands()[k] : "";
  return read + ':' + unreached;
}

}  // namespace

TEST_CASE("a gradient reads only what it must, and reaches what PyTorch's would") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"concat([x, y])[1:]", ":"},
      {"x + y - x * 2 / 3", ":"},
      {"x * y", "xy:"},
      {"x * stop_gradient(y)", "y:y"},
      {"x / stop_gradient(y)", "y:y"},
      {"take(x, i, 0)", "i:"},
      {"update(x, i, y)", "i:"},
      {"index_reduce(x, i, y, 0, reduce='mean')", "i:"},
      {"where(m, x, y)", "m:"},
      {"pad(x, 2, 'reflect')", ":"},
      {"[x, y][0]", ":y"},
      {"x * astype(y > 0, 'f32')", "y:y"},
      {"x + astype(astype(y, 'i32'), 'f32')", ":y"},
      {"(x * x) // y", ":"},
      {"update(x, s_[:], y)", ":"},
      {"update(x, s_[:0], y[0])", ":"},
      {"concat([x, y[:0]])", ":"},
      {"concat([x, x, y[:0]])", ":"},
      {"take(x[:0], i, 0, mode='skip')", ":"},
      {"x[:0][y[:0] > 0]", ":y"},
  };
  for (const auto& one : cases) {
    CAPTURE(one.first);
    CHECK_EQ(read_and_unreached(one.first), one.second);
  }
}
