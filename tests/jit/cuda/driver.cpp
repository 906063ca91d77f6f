// Holds our declarations of the driver against NVIDIA's, where a toolkit is installed.

#ifdef IXJIT_HAS_CUDA_H

#include "jit/cuda/driver.hpp"

#include <doctest/doctest.h>
#include <vector>

#define __CUDA_API_VERSION_INTERNAL  // NOLINT: it declares every version of each call
#include <cuda.h>

namespace ixjit::cuda {
namespace {

/// What the calling convention makes of a type.
template <class T>
constexpr std::size_t width_of_parameter = sizeof(T);
template <class T>
constexpr std::size_t width_of_parameter<T*> = 0;

template <class Result, class... Parameters>
std::vector<std::size_t> signature_of(Result (* /*function*/)(Parameters...)) {
  return {width_of_parameter<Result>, width_of_parameter<Parameters>...};
}

}  // namespace

#define CHECK_CALL(ours, theirs)                  \
  CHECK(signature_of(decltype(Driver::ours)()) == \
        signature_of(static_cast<decltype(&(theirs))>(nullptr)))

TEST_CASE("cuda: the driver's calls are declared as cuda.h has them") {
  CHECK_CALL(init, cuInit);
  CHECK_CALL(driver_get_version, cuDriverGetVersion);
  CHECK_CALL(get_error_name, cuGetErrorName);
  CHECK_CALL(get_error_string, cuGetErrorString);
  CHECK_CALL(device_get_count, cuDeviceGetCount);
  CHECK_CALL(device_get, cuDeviceGet);
  CHECK_CALL(device_get_name, cuDeviceGetName);
  CHECK_CALL(device_get_attribute, cuDeviceGetAttribute);
  CHECK_CALL(device_primary_ctx_retain, cuDevicePrimaryCtxRetain);
  CHECK_CALL(ctx_get_current, cuCtxGetCurrent);
  CHECK_CALL(ctx_push_current, cuCtxPushCurrent_v2);
  CHECK_CALL(ctx_pop_current, cuCtxPopCurrent_v2);
  CHECK_CALL(ctx_synchronize, cuCtxSynchronize);
  CHECK_CALL(module_load_data, cuModuleLoadData);
  CHECK_CALL(module_get_function, cuModuleGetFunction);
  CHECK_CALL(module_unload, cuModuleUnload);
  CHECK_CALL(launch_kernel, cuLaunchKernel);
  CHECK_CALL(mem_alloc, cuMemAlloc_v2);
  CHECK_CALL(mem_free, cuMemFree_v2);
  CHECK_CALL(mem_host_alloc, cuMemHostAlloc);
  CHECK_CALL(memcpy_async, cuMemcpyAsync);
  CHECK_CALL(memset_d32_async, cuMemsetD32Async);
  CHECK_CALL(pointer_get_attributes, cuPointerGetAttributes);
  CHECK_CALL(stream_create, cuStreamCreate);
  CHECK_CALL(stream_synchronize, cuStreamSynchronize);
  CHECK_CALL(stream_get_capture_info, cuStreamGetCaptureInfo_v2);
  CHECK_CALL(thread_exchange_stream_capture_mode, cuThreadExchangeStreamCaptureMode);
  CHECK_CALL(event_create, cuEventCreate);
  CHECK_CALL(event_record, cuEventRecord);
  CHECK_CALL(event_query, cuEventQuery);
  CHECK_CALL(event_destroy, cuEventDestroy_v2);
  CHECK_CALL(user_object_create, cuUserObjectCreate);
  CHECK_CALL(graph_retain_user_object, cuGraphRetainUserObject);
}

TEST_CASE("cuda: the driver's constants are those of cuda.h") {
  CHECK(error_out_of_memory == CUDA_ERROR_OUT_OF_MEMORY);
  CHECK(error_not_initialized == CUDA_ERROR_NOT_INITIALIZED);
  CHECK(device_attribute_compute_capability_major == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  CHECK(device_attribute_compute_capability_minor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  CHECK(pointer_attribute_memory_type == CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
  CHECK(pointer_attribute_device_pointer == CU_POINTER_ATTRIBUTE_DEVICE_POINTER);
  CHECK(pointer_attribute_is_managed == CU_POINTER_ATTRIBUTE_IS_MANAGED);
  CHECK(pointer_attribute_device_ordinal == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
  CHECK(memorytype_host == CU_MEMORYTYPE_HOST);
  CHECK(memorytype_device == CU_MEMORYTYPE_DEVICE);
  CHECK(memhostalloc_portable == CU_MEMHOSTALLOC_PORTABLE);
  CHECK(memhostalloc_devicemap == CU_MEMHOSTALLOC_DEVICEMAP);
  CHECK(stream_non_blocking == CU_STREAM_NON_BLOCKING);
  CHECK(stream_capture_status_none == CU_STREAM_CAPTURE_STATUS_NONE);
  CHECK(stream_capture_status_active == CU_STREAM_CAPTURE_STATUS_ACTIVE);
  CHECK(stream_capture_mode_relaxed == CU_STREAM_CAPTURE_MODE_RELAXED);
  CHECK(error_not_ready == CUDA_ERROR_NOT_READY);
  CHECK(event_disable_timing == CU_EVENT_DISABLE_TIMING);
  CHECK(user_object_no_destructor_sync == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
  CHECK(graph_user_object_move == CU_GRAPH_USER_OBJECT_MOVE);
  CHECK(stream_legacy == reinterpret_cast<std::uintptr_t>(CU_STREAM_LEGACY));
  CHECK(stream_per_thread == reinterpret_cast<std::uintptr_t>(CU_STREAM_PER_THREAD));
}

}  // namespace ixjit::cuda

#endif
