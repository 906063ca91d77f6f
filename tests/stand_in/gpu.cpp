#include "tests/stand_in/gpu.hpp"

#include <cstdlib>
#include <dlfcn.h>
#include <doctest/doctest.h>
#include <ixjit/error.hpp>
#include <string>
#include <string_view>

#include "jit/cuda/nvrtc.hpp"

namespace ixjit::tests {
namespace {

bool variable_is(const char* name, std::string_view wanted) {
  const char* value = std::getenv(name);
  return value != nullptr && value == wanted;
}

/// Once loaded, they answer to the names that the library asks for.
bool load_stand_in() {
  return !variable_is("IXJIT_TEST_GPU", "real") &&
         dlopen(STAND_IN_BUILD_DIR "/libnvrtc.so.13", RTLD_NOW | RTLD_LOCAL) != nullptr &&
         dlopen(STAND_IN_BUILD_DIR "/libcuda.so.1", RTLD_NOW | RTLD_LOCAL) != nullptr;
}

const bool uses_stand_in = load_stand_in();

}  // namespace

bool gpu_is_ready() {
  REQUIRE((uses_stand_in || variable_is("IXJIT_TEST_GPU", "real")));
  try {
    cuda::Nvrtc::open();
    return true;
  } catch (const Error& error) {
    if (variable_is("CI", "true") || !uses_stand_in) FAIL(std::string(error.what()));
    MESSAGE("skipped: ", std::string(error.what()));
    return false;
  }
}

bool stand_in_is_ready() { return gpu_is_ready() && uses_stand_in; }

void* find_driver_function(const char* name) {
  void* const function = dlsym(dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL), name);
  REQUIRE_MESSAGE(function != nullptr, "the driver lacks ", std::string(name));
  return function;
}

}  // namespace ixjit::tests
