#include "tests/codegen/cpu/scatter/problems.hpp"

namespace cpu_scatter_tests {

TEST_CASE("cpu scatters: what lies between strided indices is not checked") {
  // Two planes of indices, which the keys interleave. Every other word is a gap.
  constexpr Int pairs = 600;
  std::vector<Int> words(4 * pairs, 1 << 30);
  for (Int k = 0; k < 2 * pairs; ++k) words[2 * k] = k;
  std::vector<float> x(8 * pairs);
  const ixjit::Tensor table(x.data(), {DType::f32, {8 * pairs}});
  const ixjit::Tensor i(words.data(), {DType::i64, {pairs, 2}, {2, 2 * pairs}});
  usual_machine().jit("update(x, s_[i], 3, reduce='add')")({table, i}, {table});
  std::vector<float> expected(8 * pairs);
  std::fill_n(expected.begin(), 2 * pairs, 3.0F);
  CHECK(x == expected);
}

TEST_CASE("cpu scatters: keys may need more than 32 bits") {
  const Int edge = Int{1} << 32;
  const auto pages = support::map_guarded_pages(2 * edge);
  unsigned char* data = pages.get();
  data[edge + 5] = 30;
  const std::array<Int, 4> rows{edge + 5, 5, -1, edge + 5};
  const std::array<unsigned char, 4> values{200, 8, 21, 250};
  const ixjit::Tensor x(data, {DType::u8, {2 * edge}});
  usual_machine().jit("index_reduce(x, i, v, axis=0, reduce='mean')")(
      {x, {rows.data(), {DType::i64, {4}}}, {values.data(), {DType::u8, {4}}}}, {x});
  CHECK(std::vector<int>{data[5], data[edge + 5], data[2 * edge - 1]} == std::vector{4, 160, 10});
}

TEST_CASE("cpu scatters: scratch grows with the updates, not with the destination") {
  const ixjit::Runtime runtime({.threads = 64});
  for (const char* reduce : {"assign", "add", "mean", "amax"}) {
    const ixjit::Function scatter = runtime.jit(
        fmt::format("index_reduce(x, i, v, axis=0, reduce='{}', include_self=False)", reduce));
    const std::vector<ixjit::TensorType> types{
        {DType::f32, {1 << 22, 64}}, {DType::i64, {1000}}, {DType::f32, {1000, 64}}};
    CHECK(scatter.plan(types).workspace_bytes() < 32 * 1000);
  }
}

}  // namespace cpu_scatter_tests
