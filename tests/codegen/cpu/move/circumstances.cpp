// Moves whose sizes vary: each is right at any size, in a few plans and kernels.

#include <doctest/doctest.h>

#include "tests/codegen/cpu/wandering.hpp"

namespace cpu_wandering {
namespace {

Work moving(std::vector<Operand> inputs, Operand result, std::vector<ixjit::Nest> nests) {
  return {std::move(inputs), result, {ixjit::Move{std::move(nests)}}};
}

/// `x[:, 3:]`
Work crop(const Sizes& n) {
  const DType u8 = DType::u8;
  return moving({{u8, n[0] * (n[1] + 3)}}, {u8, n[0] * n[1]},
                {nest(n, copy(u8, 0, {3, {n[1] + 3, 1}}, {0, {n[1], 1}}))});
}

/// `x[:, 1:4]` of six columns.
Work short_rows(const Sizes& n) {
  const DType u8 = DType::u8;
  return moving({{u8, n[0] * 6}}, {u8, n[0] * 3},
                {nest({n[0], 3}, copy(u8, 0, {1, {6, 1}}, {0, {3, 1}}))});
}

/// `x[:, ::-1]`
Work flip(const Sizes& n) {
  const DType u32 = DType::u32;
  return moving({{u32, n[0] * n[1]}}, {u32, n[0] * n[1]},
                {nest(n, copy(u32, 0, {n[1] - 1, {n[1], -1}}, {0, {n[1], 1}}))});
}

template <DType dtype>
Work transpose(const Sizes& n) {
  return moving({{dtype, n[0] * n[1]}}, {dtype, n[0] * n[1]},
                {nest(n, copy(dtype, 0, {0, {1, n[0]}}, {0, {n[1], 1}}))});
}

/// `transpose(x, [1, 0, 2])` of pixels, whose channels both sides take in.
Work transpose_pixels(const Sizes& n) {
  const DType u8 = DType::u8;
  return moving({{u8, n[0] * n[1] * 3}}, {u8, n[0] * n[1] * 3},
                {nest({n[0], n[1], 3}, copy(u8, 0, {0, {3, 3 * n[0], 1}}, {0, {3 * n[1], 3, 1}}))});
}

/// `n[0]` rows of `n[1]` elements from a table of `n[2] + 1`, which may lie by columns.
template <bool by_columns>
Work take_rows(const Sizes& n) {
  const Size rows = n[2] + 1;
  ixjit::Code code;
  const ixjit::Ref row = checked_index(code, 1, {1, 0}, rows);
  const ixjit::Ref value = load(code, DType::u32, 0, {0, {0, by_columns ? rows : Size(1)}});
  code[code[value].operands[0]].addends = {{by_columns ? Size(4) : 4 * n[1], row}};
  return moving({{DType::u32, rows * n[1]}, {DType::i64, n[0], rows}}, {DType::u32, n[0] * n[1]},
                {nest({n[0], n[1]}, store(code, {0, {n[1], 1}}))});
}

/// `x[:, i]` of `n[0]` rows, `n[1]` indices and `n[2] + 1` columns.
Work take_columns(const Sizes& n) {
  const Size columns = n[2] + 1;
  ixjit::Code code;
  const ixjit::Ref column = checked_index(code, 1, {0, 1}, columns);
  const ixjit::Ref value = load(code, DType::u32, 0, {0, {columns, 0}});
  code[code[value].operands[0]].addends = {{4, column}};
  return moving({{DType::u32, n[0] * columns}, {DType::i64, n[1], columns}},
                {DType::u32, n[0] * n[1]}, {nest({n[0], n[1]}, store(code, {0, {n[1], 1}}))});
}

/// Pieces of `n[0]` rows, side by side. With `edges`, each repeats its last column instead, a load
/// that is out of bounds when the piece is empty.
template <bool edges>
Work concat(const Sizes& n) {
  Size width = 0;
  for (std::size_t k = 1; k < n.size(); ++k) width += n[k];
  std::vector<Operand> inputs;
  ixjit::Nest rows{.extent = n[0]};
  Size start = 0;
  for (std::uint32_t k = 1; k < n.size(); start += n[k++]) {
    inputs.push_back({DType::u32, n[0] * n[k]});
    const Walk from = edges ? Walk{n[k] - 1, {n[k], 0}} : Walk{0, {n[k], 1}};
    rows.inner.push_back({n[k], {copy(DType::u32, k - 1, from, {start, {width, 1}})}});
  }
  return moving(inputs, {DType::u32, n[0] * width}, {rows});
}

}  // namespace

TEST_CASE("cpu moves: varying sizes keep their techniques, in a few plans and kernels") {
  struct Pattern {
    const char* name;
    Wanderer::Describe describe;
    std::vector<Values> most;
    std::vector<const char*> techniques;
    std::size_t most_plans = 4;
  };
  const std::vector<Pattern> patterns{
      {"crop", crop, {{300, 2500}, {9000, 70}, {3, 200'000}}, {"runs", "prefetches", "streamed"}},
      {"short rows", short_rows, {{200'000}}, {"short rows", "streamed"}},
      {"flip", flip, {{200, 900}}, {"runs", "streamed"}},
      {"transpose",
       transpose<DType::u32>,
       {{400, 400}, {9, 20'000}, {20'000, 9}},
       {"and streamed"}},
      {"transpose of bytes", transpose<DType::u8>, {{700, 700}, {20'000, 40}}, {"transpose"}},
      {"transpose of pixels", transpose_pixels, {{400, 400}}, {"transpose"}},
      {"rows", take_rows<false>, {{900, 200, 999}, {20, 9000, 9}}, {"looked-up rows", "streamed"}},
      {"rows by columns", take_rows<true>, {{2000, 80, 300}}, {"transpose"}, 12},
      {"columns", take_columns, {{40, 4000, 300}, {4, 30'000, 40'000}}, {"runs"}, 12},
      {"concat", concat<false>, {{900, 99, 9, 99}, {3, 40'000, 9, 40'000}}, {"streamed"}, 6},
      {"edges", concat<true>, {{900, 99, 9, 99}}, {"runs"}, 6},
  };
  for (const auto& [name, describe, most, techniques, most_plans] : patterns) {
    INFO(std::string(name));
    Wanderer wanderer(describe);
    for (const Values& limits : most) wanderer.wander(limits, 60);
    for (const std::string technique : techniques) {
      CHECK_MESSAGE(wanderer.has_used(technique), technique);
    }
    CHECK(wanderer.plans() <= most_plans);
    CHECK(wanderer.compiles() <= 8);
  }
}

TEST_CASE("cpu moves: a plan that was made for one size serves every small one") {
  for (const Values& first : {Values{0, 0}, Values{1, 1}, Values{40, 33}}) {
    for (const Wanderer::Describe describe : {crop, flip, transpose<DType::u8>, transpose_pixels}) {
      static const ixjit::Runtime shared = machine();
      Wanderer wanderer(describe, shared);
      wanderer.check(first);
      for (const std::int64_t rows : {0, 1, 2, 7, 15, 16, 17, 65}) {
        for (std::int64_t columns = 0; columns < 70; ++columns) wanderer.check({rows, columns});
      }
      CHECK(wanderer.plans() == 1);
      CHECK(wanderer.compiles() <= 4);
    }
  }
}

TEST_CASE("cpu moves: concats of any number of varying pieces share one kernel") {
  const ixjit::Runtime runtime = machine();
  for (const std::size_t pieces : {2, 3, 12, 200}) {
    Wanderer wanderer(concat<false>, runtime);
    wanderer.wander(Values(pieces + 1, 9), 30);
    CHECK(wanderer.plans() == 1);
    CHECK(wanderer.compiles() == 1);
  }
}

}  // namespace cpu_wandering
