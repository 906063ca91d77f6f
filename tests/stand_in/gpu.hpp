#pragma once

// The tests' Device::cuda is the stand-in, or the machine's own GPU if IXJIT_TEST_GPU is "real".

namespace ixjit::tests {

/// False if NVRTC is missing, and the test should return. With CI=true, that fails it.
bool gpu_is_ready();

/// The same, and false on a real GPU: for tests of what only the stand-in can show.
bool stand_in_is_ready();

void* find_driver_function(const char* name);

/// Calls the driver's function `name`, as a host program would, and gives its status.
template <class Result = int, class... Arguments>
Result call_driver(const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(find_driver_function(name))(arguments...);
}

/// How often the stand-in's function `name` has been called.
inline long calls_to(const char* name) { return call_driver<long>("stand_in_calls", name); }

}  // namespace ixjit::tests
