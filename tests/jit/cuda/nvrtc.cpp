#include "jit/cuda/nvrtc.hpp"

#include <doctest/doctest.h>
#include <ixjit/error.hpp>

#include "tests/stand_in/gpu.hpp"

namespace ixjit::cuda {

TEST_CASE("cuda: NVRTC's refusals are errors that carry its words") {
  if (!tests::gpu_is_ready()) return;
  const Nvrtc nvrtc = Nvrtc::open();
  const std::string kernel =
      "extern \"C\" __global__ void halve(float* x) { *x = *x * 0.5f + x[1]; }";
  CHECK(nvrtc.compile(kernel, "sm_90").ptx.find("fma") == std::string::npos);
  CHECK_THROWS_WITH_AS(nvrtc.compile(kernel, "sm_999"),
                       doctest::Contains("cannot compile for sm_999"), Error);
  CHECK_THROWS_WITH_AS(nvrtc.compile("nonsense", "sm_90"), doctest::Contains("nonsense"), Error);
}

TEST_CASE("cuda: a missing NVRTC is an error that says what to install") {
  CHECK_THROWS_WITH_AS(Nvrtc::open(11), doctest::Contains("pip install nvidia-cuda-nvrtc"), Error);
}

TEST_CASE("cuda: an architecture is spelled as sm_90") {
  CHECK_NOTHROW(validate_arch("sm_75"));
  CHECK_NOTHROW(validate_arch("sm_120"));
  for (const char* bad :
       {"", "sm_", "90", "sm_60", "sm_90 -G", "compute_90", "sm_-90", "sm_99999999999"}) {
    CHECK_THROWS_WITH_AS(validate_arch(bad), doctest::Contains("such as sm_90"), Error);
  }
}

}  // namespace ixjit::cuda
