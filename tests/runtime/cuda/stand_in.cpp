// The stand-in is trusted for what it refuses, so each refusal is seen here.

#include <array>

#include "jit/cuda/nvrtc.hpp"
#include "tests/runtime/cuda/host_program.hpp"
#include "tests/stand_in/traffic.hpp"

namespace ixjit::tests {
namespace {

/// The status of launching `body` and waiting for it. `words` are 64 integers of device memory.
int outcome_of(const std::string& body, const Tensor& words, unsigned grid_y = 1) {
  const std::string source =
      "struct Run { int* words; };\nstruct Table { long long n; };\n"
      "extern \"C\" __global__ void probe(const Run run, const __grid_constant__ Table table) {\n"
      "int* const words = run.words; const unsigned t = threadIdx.x;\n" +
      body + "}";
  const std::string image = cuda::Nvrtc::open().compile(source, "sm_90").cubin;
  const HostStream stream;
  void* module = nullptr;
  void* function = nullptr;
  REQUIRE(call_driver("cuModuleLoadData", &module, image.c_str()) == 0);
  REQUIRE(call_driver("cuModuleGetFunction", &function, module, "probe") == 0);
  void* address = words.data();
  std::int64_t table = 0;
  std::array<void*, 2> parameters = {static_cast<void*>(&address), &table};
  int status = call_driver("cuLaunchKernel", function, 1U, grid_y, 1U, 64U, 1U, 1U, 0U,
                           stream.handle(), parameters.data(), nullptr);
  if (status == 0) status = call_driver("cuStreamSynchronize", stream.handle());
  call_driver("cuModuleUnload", module);
  return status;
}

}  // namespace

TEST_CASE("cuda: the stand-in refuses what a device refuses") {
  if (!stand_in_is_ready()) return;
  const Runtime runtime({.device = Device::cuda()});
  const Tensor words = to_device(runtime, Integers(64));
  const std::string wide = "struct alignas(16) Wide { int x, y, z, w; };";
  CHECK(outcome_of(wide + "*(Wide*)words = *(Wide*)(words + 4);", words) == 0);
  CHECK(outcome_of(wide + "*(Wide*)words = *(Wide*)(words + 2);", words) == 716);
  CHECK(outcome_of(wide + "*(Wide*)(words + 1) = *(Wide*)words;", words) == 716);
  CHECK(outcome_of("__shared__ int few[32]; few[t] = 1; words[t] = few[0];", words) == 700);
  CHECK(outcome_of("if (t % 2) words[t] = __ballot_sync(~0u, 1);", words) == 715);
  CHECK(outcome_of("", words, 65536) == 1);

  void* memory = nullptr;
  CHECK(call_driver("cuMemAlloc_v2", &memory, std::size_t{1}) == 201);
}

TEST_CASE("cuda: on the stand-in a barrier works, and a missing one shows") {
  if (!stand_in_is_ready()) return;
  const Runtime runtime({.device = Device::cuda()});
  const Tensor words = to_device(runtime, Integers(64));
  Integers reversed(64);
  for (int k = 0; k < 64; ++k) reversed[k] = 63 - k;
  const std::string write = "__shared__ int seen[64]; seen[t] = t;";
  REQUIRE(outcome_of(write + "__syncthreads(); words[t] = seen[63 - t];", words) == 0);
  CHECK(to_host(runtime, words) == reversed);
  REQUIRE(outcome_of(write + "__syncwarp(); words[t] = seen[63 - t];", words) == 0);
  CHECK(to_host(runtime, words) != reversed);
}

TEST_CASE("cuda: on the stand-in a block can wait for another, but not for ever") {
  if (!stand_in_is_ready()) return;
  const Runtime runtime({.device = Device::cuda()});
  const Tensor words = to_device(runtime, Integers(64));
  const std::string meet =
      "if (t == 0) { atomicAdd(words, 1); while (*(volatile int*)words < 2) __nanosleep(1); }";
  CHECK(outcome_of(meet, words, 2) == 0);
  CHECK(outcome_of(meet, to_device(runtime, Integers(64)), 1) == 702);
}

TEST_CASE("cuda: the stand-in counts sectors that warps share, and lanes that share a bank") {
  if (!stand_in_is_ready()) return;
  const Runtime runtime({.device = Device::cuda()});
  const Tensor words = to_device(runtime, Integers(64));
  const auto traffic_of = [&](const std::string& body) {
    call_driver<void>("stand_in_watch", true);
    CHECK(outcome_of(body, words) == 0);
    call_driver<void>("stand_in_watch", false);
    stand_in::Traffic traffic;
    call_driver<void>("stand_in_take_traffic", &traffic);
    return std::array<double, 5>{traffic.sectors_touched, traffic.sectors_needed,
                                 traffic.sectors_requested, static_cast<double>(traffic.bank_turns),
                                 static_cast<double>(traffic.least_bank_turns)};
  };
  using Counts = std::array<double, 5>;
  CHECK(traffic_of("words[t] = 1;") == Counts{8, 8, 8, 0, 0});
  CHECK(traffic_of("words[t % 32 * 2 + t / 32] = 1;") == Counts{16, 8, 16, 0, 0});
  CHECK(traffic_of("for (int k = 0; k < 4; ++k) ((char*)words)[4 * t + k] = 1;") ==
        Counts{8, 8, 32, 0, 0});
  CHECK(traffic_of("__shared__ int s[64][33]; s[t][0] = 1;") == Counts{0, 0, 0, 2, 2});
  CHECK(traffic_of("__shared__ int s[64][32]; s[t][0] = 1;") == Counts{0, 0, 0, 64, 2});
  CHECK(traffic_of("__shared__ double s[64]; s[t] = 1;") == Counts{0, 0, 0, 4, 4});
}

}  // namespace ixjit::tests
