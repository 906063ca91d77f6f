#include "tests/codegen/cuda/replays.hpp"

namespace ixjit::tests {
namespace {

using Pieces = std::vector<BoxCopy>;

/// `x[:, 8:8 + width]` over {rows, width}, each a multiple of `unit`, into rows with gaps.
BoxCopies crop(DType dtype, std::int64_t unit) {
  return {dtype, [=](const std::vector<Size>& n) {
            const Size width = n[1] * unit;
            return Pieces{{{n[0], width}, {8, {width + 16, 1}}, {0, {width + 8, 1}}}};
          }};
}

BoxCopies transposed(DType dtype) {
  return {dtype, [](const std::vector<Size>& n) {
            return Pieces{{{n[0], n[1]}, {0, {1, n[0]}}, {0, {n[1], 1}}}};
          }};
}

/// Over {rows, then each piece's width}. The source has the pieces one after another.
BoxCopies side_by_side(DType dtype) {
  return {dtype, [](const std::vector<Size>& n) {
            Size total = 0;
            for (const Size width : std::span(n).subspan(1)) total += width;
            Pieces pieces;
            Size start = 0;
            for (const Size width : std::span(n).subspan(1)) {
              pieces.push_back({{n[0], width}, {start * n[0], {width, 1}}, {start, {total, 1}}});
              start += width;
            }
            return pieces;
          }};
}

}  // namespace

TEST_CASE("cuda: one plan of a move serves every size, with what its formulas prove") {
  if (!gpu_is_ready()) return;
  const BoxCopies flipped{DType::u32, [](const std::vector<Size>& n) {
                            return Pieces{{{n[0] * n[1]}, {n[0] * n[1] - 1, {-1}}, {0, {1}}}};
                          }};
  const std::vector<std::pair<BoxCopies, std::string>> cases = {
      {crop(DType::u32, 4), "4 x 4 steps a thread, words of up to 16"},
      {crop(DType::u32, 1), "8 x 1 steps a thread, words of up to 4"},
      {crop(DType::u8, 1), "odd runs"},
      {flipped, "4 x 4 steps a thread"},
      {transposed(DType::u16), "tiles of 64x64"}};
  for (const auto& test : cases) {
    const auto& [move, schedule] = test;
    const Replayed plan(move, {32, 16});
    INFO(plan.explain("schedule"));
    CHECK(plan.explain("schedule").find(schedule) != std::string::npos);
    CHECK(plan.replay().guards() == 1);
    for (const std::int64_t rows : {0, 1, 2, 67}) {
      for (const std::int64_t width : {0, 1, 2, 3, 16, 131}) {
        CHECK_MESSAGE(move.agrees(plan, {rows, width}), rows, " by ", width);
      }
    }

    const auto compiles = replaying_gpu().stats().compiles;
    for (const Numbers& first : {Numbers{0, 1}, {1, 0}, {999, 777}}) {
      CHECK(Replayed(move, first).explain("cuda") == plan.explain("cuda"));
    }
    CHECK(replaying_gpu().stats().compiles == compiles);
  }
}

TEST_CASE("cuda: pieces that wander through 0 and 1 share one guard, with or without a table") {
  if (!gpu_is_ready()) return;
  for (const std::int64_t count : {3, 40}) {
    const BoxCopies concat = side_by_side(DType::u32);
    const Replayed plan(concat, Numbers(count + 1, 5));
    CHECK(plan.replay().guards() == 1);
    CHECK((plan.explain("schedule").find("a table of") != std::string::npos) == (count == 40));
    for (std::uint32_t seed = 1; seed <= 12; ++seed) {
      Numbers numbers = drawn_below<std::int64_t>(3, count + 1, seed);
      numbers[1] = 0;
      numbers[2 + seed % (count - 1)] = 1500;
      CHECK_MESSAGE(concat.agrees(plan, numbers), count, " pieces, seed ", seed);
    }
  }
}

TEST_CASE("cuda: the rounds of a varying move follow its size") {
  if (!gpu_is_ready()) return;
  const BoxCopies concat = side_by_side(DType::c128);
  const Numbers large = {2, 0, 140000, 130001};
  CHECK(Replayed(concat, large).explain("schedule").find("2 rounds") != std::string::npos);
  CHECK(concat.agrees(Replayed(concat, {1, 1, 1, 1}), large));
}

TEST_CASE("cuda: an empty grid is not launched") {
  if (!stand_in_is_ready()) return;
  const BoxCopies concat = side_by_side(DType::u32);
  const Replayed plan(concat, {5, 5, 5, 5});
  const long before = calls_to("cuLaunchKernel");
  CHECK(concat.agrees(plan, {0, 4, 4, 4}));
  CHECK(concat.agrees(plan, {4, 0, 0, 0}));
  CHECK(calls_to("cuLaunchKernel") == before);
  CHECK(concat.agrees(plan, {4, 0, 0, 1}));
  CHECK(calls_to("cuLaunchKernel") == before + 1);
}

}  // namespace ixjit::tests
