// Each mask schedule: when it is chosen, and that it is right at every width and density.

#include <array>
#include <doctest/doctest.h>
#include <fmt/core.h>
#include <string>

#include "tests/reference/selection.hpp"
#include "tests/support/judge.hpp"

namespace cpu_mask_tests {
namespace {

using reference::Array;
using reference::DType;
using reference::Int;
using reference::Shape;
using support::Trial;

constexpr std::array each_width{DType::u8, DType::f16, DType::f32, DType::i64, DType::c128};

const ixjit::Runtime& four_threads() {
  static const ixjit::Runtime runtime({.threads = 4});
  return runtime;
}

Array any_bits(DType dtype, const Shape& shape) {
  support::Random random(1);
  Array array(dtype, shape);
  for (unsigned char& byte : array.bytes) byte = static_cast<unsigned char>(random.bits());
  return array;
}

/// Stretches of every density, which begin and end inside words and chunks.
Array patchy_mask(const Shape& shape) {
  constexpr std::array<Int, 7> true_in_a_thousand{500, 5, 1000, 0, 30, 990, 100};
  constexpr std::size_t stretch = 5003;
  support::Random random(2);
  Array mask(DType::boolean, shape);
  for (std::size_t k = 0; k < mask.bytes.size(); ++k) {
    const Int density = true_in_a_thousand.at(k / stretch % true_in_a_thousand.size());
    if (random.below(1000) < density) mask.bytes[k] = random.pick<unsigned char>({1, 2, 128});
  }
  return mask;
}

void check(const Trial& trial, const support::Arrangement& arrangement) {
  INFO(support::describe(trial, arrangement));
  CHECK_VERDICT(support::judge(four_threads(), trial, arrangement));
}

void check(const Trial& trial) { check(trial, support::arrange_plainly(trial)); }

std::string schedule_of(const std::string& text, const std::vector<ixjit::TensorType>& types) {
  return four_threads().jit(text).plan(types).explain("schedule");
}

/// `x[m]`, where the rows of `x` have gaps between them, so that its loops do not merge.
Trial selection_from_rows(DType dtype, Int rows, Int columns) {
  const Array x = any_bits(dtype, {rows, columns + 1});
  const Array m = patchy_mask({rows, columns});
  const Array inner = gather(x, reference::narrow(x.shape, 1, 0, columns));
  return {.expression = "x[:, :-1][m]",
          .operands = {{"x", x}, {"m", m}},
          .expected = {gather(inner, reference::subscript(inner.shape, {m}))},
          .reads_data = true};
}

}  // namespace

TEST_CASE("cpu masks: values of every width are compacted from long rows and from short ones") {
  for (const DType dtype : each_width) {
    check(selection_from_rows(dtype, 7, 9001));
    check(selection_from_rows(dtype, 9001, 7));
  }
  for (const auto& [columns, technique] :
       {std::pair(127, "mask positions"), std::pair(128, "mask compaction")}) {
    const std::string schedule =
        schedule_of("compact(x[:, :-1], m, 9)",
                    {{DType::f32, {99, columns + 1}}, {DType::boolean, {99, columns}}});
    CHECK_MESSAGE(schedule.find(technique) != std::string::npos, schedule);
  }
}

TEST_CASE("cpu masks: positions are divided out into coordinates and rows") {
  for (const Shape& shape : {Shape{40001}, Shape{3, 13001}, Shape{101, 2, 64, 3}}) {
    const Array m = patchy_mask(shape);
    check({"nonzero(m)", {{"m", m}}, reference::nonzero(m), {}, {}, true});

    Shape with_rows = shape;
    with_rows.push_back(3);
    const Array x = any_bits(DType::i16, with_rows);
    const Array rows = gather(x, reference::subscript(x.shape, {m}));
    const Trial trial{"x[m]", {{"x", x}, {"m", m}}, {rows}, {}, {}, true};
    support::Random random(3);
    check(trial);
    check(trial, support::arrange_randomly(trial, random));
  }
}

TEST_CASE("cpu masks: an assignment in place skips the words that have no true flag") {
  for (const DType dtype : {DType::f32, DType::i64, DType::c128}) {
    const Array x = any_bits(dtype, {3, 13001});
    const Array v = any_bits(dtype, {13001});
    const Array m = patchy_mask(x.shape);
    Array expected = x;
    const auto width = x.bytes.size() / m.bytes.size();
    for (std::size_t k = 0; k < x.bytes.size(); ++k) {
      if (m.bytes[k / width] != 0) expected.bytes[k] = v.bytes[k % v.bytes.size()];
    }
    const Trial trial{"where(m, v, x)", {{"x", x}, {"v", v}, {"m", m}}, {expected}};
    support::Arrangement in_place = support::arrange_plainly(trial);
    in_place.outputs = {in_place.inputs.front()};
    in_place.in_place = 0;
    check(trial, in_place);
  }
  const ixjit::TensorType x{DType::f32, {1024}};
  const std::string schedule = four_threads()
                                   .jit("update(x, s_[m], 0)")
                                   .plan({x, {DType::boolean, {1024}}}, {.in_place = {0}})
                                   .explain("schedule");
  CHECK_MESSAGE(schedule.find("masked assignment") != std::string::npos, schedule);
}

}  // namespace cpu_mask_tests
