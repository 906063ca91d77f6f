#include "tests/codegen/cuda/trials.hpp"

namespace cuda_trials {
namespace {

Array mask_of(const Shape& shape, Int one_in) {
  Array m(DType::boolean, shape);
  support::Random random(one_in);
  for (unsigned char& byte : m.bytes) byte = random.one_in(one_in) ? 1 + random.below(255) : 0;
  return m;
}

Trial selected(const Array& x, const Array& m) {
  return {.expression = "x[m]",
          .operands = {{"x", x}, {"m", m}},
          .expected = {gather(x, reference::subscript(x.shape, {m}))},
          .reads_data = true};
}

}  // namespace

TEST_CASE("cuda: masks are compacted across chunks, full, half and sparse") {
  if (!gpu_is_ready()) return;
  for (const Int length : {4095, 4096, 3 * 4096 + 1}) {
    for (const Int one_in : {1, 2, 3000}) {
      check_schedule(selected(noise(DType::f32, {length}), mask_of({length}, one_in)), "compact");
    }
  }
  check_thoroughly(selected(noise(DType::f16, {5000, 8}), mask_of({5000}, 2)), "compact");
  const Array m = mask_of({70, 130}, 5);
  check_thoroughly({.expression = "nonzero(m)",
                    .operands = {{"m", m}},
                    .expected = reference::nonzero(m),
                    .reads_data = true},
                   "compact");
}

TEST_CASE("cuda: flags are read once, in words, and their count is waited for once") {
  if (!ixjit::tests::stand_in_is_ready()) return;
  const std::vector<ixjit::TensorType> types = {{DType::f32, {9000}}, {DType::boolean, {9000}}};
  const std::string source = gpu().jit("compact(x, m, 50)").plan(types).explain("cuda");
  const std::size_t compact = source.find("struct ixjit_compact");
  CHECK(source.find("load<Pack<u8, 16>, 16>") < compact);
  CHECK(source.find("load<u8", compact) == std::string::npos);

  const ixjit::Function select = gpu().jit("x[m]");
  const std::vector operands = {gpu().allocate(types[0]), gpu().allocate(types[1])};
  select(operands);
  const long before = ixjit::tests::calls_to("cuStreamSynchronize");
  select(operands);
  CHECK(ixjit::tests::calls_to("cuStreamSynchronize") == before + 1);
}

TEST_CASE("cuda: compact stops at its size, in the middle of a chunk") {
  if (!gpu_is_ready()) return;
  const Array x = noise(DType::i16, {20000});
  const Array m = mask_of({20000}, 2);
  const Array count =
      reference::scalar(DType::i64, {static_cast<long double>(reference::nonzero(m)[0].size())});
  check_schedule({"compact(x, m, 3000)",
                  {{"x", x}, {"m", m}},
                  {gather(x, reference::compact(x.shape, m, 3000)), count}},
                 "compact");
}

TEST_CASE("cuda: the scan of a mask's counts carries from one stretch of chunks to the next") {
  if (!gpu_is_ready()) return;
  const Int length = 2050 * 4096;
  const Array m = mask_of({41}, 1);
  Array rows(DType::i64, {4});
  for (Int k = 0; k < 4; ++k) rows.set_integer(k, k);
  const std::string all = "broadcast_to(m[0], [" + std::to_string(length) + "])";
  check_schedule({"compact(arange(" + std::to_string(length) + "), " + all + ", 4)",
                  {{"m", m}},
                  {rows, reference::scalar(DType::i64, {length})}},
                 "scan");
}

}  // namespace cuda_trials
