#include "jit/cuda/driver.hpp"

#include <atomic>
#include <pthread.h>

#include "base/fail.hpp"
#include "jit/cuda/shared_library.hpp"

namespace ixjit::cuda {
namespace {

/// The first with 32 KiB of kernel parameters.
constexpr int oldest_driver = 12010;

std::atomic<bool> forked_after_start = false;

/// A name with a suffix is the version of that call which has the signature that we declare.
void bind_calls(const SharedLibrary& library, Driver& driver) {
  library.bind(driver.init, "cuInit");
  library.bind(driver.driver_get_version, "cuDriverGetVersion");
  library.bind(driver.get_error_name, "cuGetErrorName");
  library.bind(driver.get_error_string, "cuGetErrorString");
  library.bind(driver.device_get_count, "cuDeviceGetCount");
  library.bind(driver.device_get, "cuDeviceGet");
  library.bind(driver.device_get_name, "cuDeviceGetName");
  library.bind(driver.device_get_attribute, "cuDeviceGetAttribute");
  library.bind(driver.device_primary_ctx_retain, "cuDevicePrimaryCtxRetain");
  library.bind(driver.ctx_get_current, "cuCtxGetCurrent");
  library.bind(driver.ctx_push_current, "cuCtxPushCurrent_v2");
  library.bind(driver.ctx_pop_current, "cuCtxPopCurrent_v2");
  library.bind(driver.ctx_synchronize, "cuCtxSynchronize");
  library.bind(driver.module_load_data, "cuModuleLoadData");
  library.bind(driver.module_get_function, "cuModuleGetFunction");
  library.bind(driver.module_unload, "cuModuleUnload");
  library.bind(driver.launch_kernel, "cuLaunchKernel");
  library.bind(driver.mem_alloc, "cuMemAlloc_v2");
  library.bind(driver.mem_free, "cuMemFree_v2");
  library.bind(driver.mem_host_alloc, "cuMemHostAlloc");
  library.bind(driver.memcpy_async, "cuMemcpyAsync");
  library.bind(driver.memset_d32_async, "cuMemsetD32Async");
  library.bind(driver.pointer_get_attributes, "cuPointerGetAttributes");
  library.bind(driver.stream_create, "cuStreamCreate");
  library.bind(driver.stream_synchronize, "cuStreamSynchronize");
  library.bind(driver.stream_get_capture_info, "cuStreamGetCaptureInfo_v2");
  library.bind(driver.thread_exchange_stream_capture_mode, "cuThreadExchangeStreamCaptureMode");
  library.bind(driver.event_create, "cuEventCreate");
  library.bind(driver.event_record, "cuEventRecord");
  library.bind(driver.event_query, "cuEventQuery");
  library.bind(driver.event_destroy, "cuEventDestroy_v2");
  library.bind(driver.user_object_create, "cuUserObjectCreate");
  library.bind(driver.graph_retain_user_object, "cuGraphRetainUserObject");
}

[[noreturn]] void refuse_forked_child() {
  fail(ErrorKind::runtime,
       "CUDA cannot be used in a process that was forked after CUDA started; start the process "
       "with 'spawn' or 'forkserver', or fork before the first use of CUDA");
}

Driver start_driver() {
  const SharedLibrary library("libcuda.so.1");
  if (!library) {
    fail(ErrorKind::runtime,
         "CUDA needs NVIDIA's driver, and libcuda.so.1 was not found; without a GPU, name an "
         "architecture such as sm_90 to compile and explain kernels");
  }
  Driver driver = {};
  bind_calls(library, driver);
  driver.check(driver.driver_get_version(&driver.version), "give its version");
  if (driver.version < oldest_driver) {
    fail(ErrorKind::runtime, "NVIDIA's driver is for CUDA {}.{}; ixjit needs 12.1 or later",
         driver.version / 1000, driver.version % 1000 / 10);
  }
  const Status started = driver.init(0);
  driver.check(started, started == error_not_initialized
                            ? "start, as it does in a process forked after CUDA started"
                            : "start");
  pthread_atfork(nullptr, nullptr, [] { forked_after_start = true; });
  return driver;
}

}  // namespace

const Driver& Driver::get() {
  if (lost_to_fork()) refuse_forked_child();
  static const Driver driver = start_driver();
  return driver;
}

bool Driver::lost_to_fork() { return forked_after_start.load(std::memory_order_relaxed); }

void Driver::check(Status status, std::string_view doing) const {
  if (status == 0) return;
  const char* name = nullptr;
  const char* text = nullptr;
  get_error_name(status, &name);
  get_error_string(status, &text);
  fail(status == error_out_of_memory ? ErrorKind::memory : ErrorKind::runtime,
       "CUDA failed to {}: {} ({}, {})", doing, text != nullptr ? text : "unknown error",
       name != nullptr ? name : "error", status);
}

}  // namespace ixjit::cuda
