#include "tests/codegen/cuda/trials.hpp"

namespace cuda_trials {

using reference::gather;
using reference::Mode;
using reference::Slice;

TEST_CASE("cuda: runs move 16-byte words, and finish a ragged end step by step") {
  if (!gpu_is_ready()) return;
  for (const Int length : {4095, 4096, 4097, 3 * 4096 + 258}) {
    const Array x = noise(DType::f32, {length});
    check_schedule({"copy(x)", {{"x", x}}, {x}}, length < 4096 ? "general" : "words of up to 16");
  }
  const Array x = noise(DType::f16, {5, 70, 96});
  check_thoroughly(
      {"x[:, 3:60, 8:72]",
       {{"x", x}},
       {gather(x, reference::subscript(x.shape, {Slice{}, Slice{3, 60}, Slice{8, 72}}))}},
      "words of up to 16");
  check_thoroughly({"x[:, :, 1:65]", {{"x", x}}, {gather(x, reference::narrow(x.shape, 2, 1, 64))}},
                   "runs");
  check_thoroughly({"flip(x, axis=2)", {{"x", x}}, {gather(x, reference::flip(x.shape, {2}))}},
                   "runs");
  check_schedule({"x[..., ::2]",
                  {{"x", x}},
                  {gather(x, reference::subscript(x.shape, {Slice{}, Slice{}, Slice{{}, {}, 2}}))}},
                 "runs");
}

TEST_CASE("cuda: short rows are packed, and merge into words on both sides") {
  if (!gpu_is_ready()) return;
  const Array image = noise(DType::u8, {2, 64, 80, 3});
  check_thoroughly(
      {"flip(x, axis=3)", {{"x", image}}, {gather(image, reference::flip(image.shape, {3}))}},
      "packed rows");
  check_thoroughly({"transpose(x, [0, 3, 1, 2])",
                    {{"x", image}},
                    {gather(image, reference::transpose(image.shape, {0, 3, 1, 2}))}},
                   "packed rows");

  const Array a = noise(DType::f32, {2501, 3}, 1);
  const Array b = noise(DType::f32, {2501, 1}, 2);
  const Array c = noise(DType::f32, {2501, 2}, 3);
  check_thoroughly({"concat([a, b, c], axis=1)",
                    {{"a", a}, {"b", b}, {"c", c}},
                    {reference::concat({a, b, c}, 1)}},
                   "packed rows");
  const auto column = [&](Int k) { return gather(a, reference::narrow(a.shape, 1, k, 1)); };
  check_thoroughly({"split(a, 3, axis=1)", {{"a", a}}, {column(0), column(1), column(2)}},
                   "words of up to 16");
}

TEST_CASE("cuda: rows and elements are looked up with several loads in flight") {
  if (!gpu_is_ready()) return;
  const Array rows = noise(DType::f32, {50, 32});
  const Array i = numbers(DType::i64, {300}, -50, 49);
  check_thoroughly({"take(x, i, axis=0)",
                    {{"x", rows}, {"i", i}},
                    {gather(rows, reference::take(rows.shape, i, 0, Mode::raise))}},
                   "looked-up rows");
  const Array table = noise(DType::f16, {200});
  const Array j = numbers(DType::i16, {9001}, -300, 300);
  check_thoroughly({"take(x, j, axis=0, mode='wrap')",
                    {{"x", table}, {"j", j}},
                    {gather(table, reference::take(table.shape, j, 0, Mode::wrap))}},
                   "looked-up elements");
}

TEST_CASE("cuda: casts and arithmetic ride on wide words") {
  if (!gpu_is_ready()) return;
  for (const auto& [from, to] : {std::pair{DType::u8, DType::f32},
                                 {DType::f32, DType::f16},
                                 {DType::f32, DType::bf16},
                                 {DType::f64, DType::f16},
                                 {DType::i64, DType::bf16},
                                 {DType::f16, DType::i8}}) {
    const Array x = noise(from, {20011});
    check_schedule({"astype(x, '" + std::string(name_of(to)) + "')",
                    {{"x", x}},
                    {reference::astype(x, to)},
                    Match::any_nan},
                   "words of up to 16");
  }
  const Array m = numbers(DType::boolean, {1, 64}, 0, 1);
  const Array x = noise(DType::f32, {100, 64});
  const Array squares = reference::binary(reference::Binary::multiply, x, x);
  check_thoroughly({"where(m, x * x, x)",
                    {{"m", m}, {"x", x}},
                    {reference::where(m, squares, x)},
                    Match::any_nan},
                   "runs");
}

}  // namespace cuda_trials
