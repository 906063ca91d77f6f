// Devices, contexts and errors.

#include <array>
#include <cstdio>
#include <map>
#include <string>
#include <unistd.h>
#include <utility>
#include <vector>

#include "tests/stand_in/state.hpp"

namespace stand_in {
namespace {

constexpr int capture_mode_relaxed = 2;

struct ErrorName {
  Status status;
  const char* name;
  const char* text;
};

constexpr std::array error_names = std::to_array<ErrorName>({
    {error_invalid_value, "CUDA_ERROR_INVALID_VALUE", "invalid argument"},
    {error_out_of_memory, "CUDA_ERROR_OUT_OF_MEMORY", "out of memory"},
    {error_not_initialized, "CUDA_ERROR_NOT_INITIALIZED", "not started, or forked since"},
    {error_invalid_device, "CUDA_ERROR_INVALID_DEVICE", "no such device"},
    {error_invalid_image, "CUDA_ERROR_INVALID_IMAGE", "the stand-in cannot run this kernel"},
    {error_invalid_context, "CUDA_ERROR_INVALID_CONTEXT", "no context is current"},
    {error_no_binary_for_gpu, "CUDA_ERROR_NO_BINARY_FOR_GPU",
     "the kernel is for another architecture"},
    {error_invalid_handle, "CUDA_ERROR_INVALID_HANDLE", "a handle is dead, or another context's"},
    {error_not_found, "CUDA_ERROR_NOT_FOUND", "no such kernel"},
    {700, "CUDA_ERROR_ILLEGAL_ADDRESS", "an array was indexed out of bounds"},
    {error_illegal_instruction, "CUDA_ERROR_ILLEGAL_INSTRUCTION", "a lane missed a warp operation"},
    {716, "CUDA_ERROR_MISALIGNED_ADDRESS", "misaligned address"},
    {error_capture_unsupported, "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED",
     "not allowed during a capture"},
    {error_capture_invalidated, "CUDA_ERROR_STREAM_CAPTURE_INVALIDATED", "the capture was broken"},
});

std::recursive_mutex the_lock;
pid_t starter = 0;
/// A context's handle is the address of its device's number.
std::array<int, device_count> contexts = {0, 1};
thread_local std::vector<int*> context_stack;
thread_local int capture_mode = 0;

std::map<std::string, long, std::less<>>& calls() {
  static auto& counts = *new std::map<std::string, long, std::less<>>;
  return counts;
}

Status describe(Status status, const char* ErrorName::* field, const char** text) {
  *text = nullptr;
  for (const ErrorName& error : error_names) {
    if (error.status == status) *text = error.*field;
  }
  return *text == nullptr ? error_invalid_value : success;
}

Status has_device(const Call& call, int device) {
  if (const Status status = call.started()) return status;
  return device >= 0 && device < device_count ? success : error_invalid_device;
}

}  // namespace

int capability_of(int device) { return device == 0 ? 90 : 75; }

Call::Call(const char* name) : lock_(the_lock) { ++calls()[name]; }

Status Call::started() const {
  return lock_ && starter == getpid() ? success : error_not_initialized;
}

Status Call::in_context() const {
  if (const Status status = started()) return status;
  return context_stack.empty() ? error_invalid_context : success;
}

Status Call::outside_capture() const {
  if (const Status status = in_context()) return status;
  return capture_mode != capture_mode_relaxed && break_captures() ? error_capture_unsupported
                                                                  : success;
}

int Call::device() { return *context_stack.back(); }

#pragma GCC visibility push(default)
extern "C" {

/// How often the driver's function `name` has been called.
long stand_in_calls(const char* name) {
  const Call call(__func__);
  return calls()[name];
}

Status cuInit(unsigned flags) {
  const Call call(__func__);
  if (starter == 0) starter = getpid();
  return flags != 0 ? error_invalid_value : call.started();
}

Status cuDriverGetVersion(int* version) {
  *version = 13000;
  return success;
}

Status cuGetErrorName(Status status, const char** name) {
  return describe(status, &ErrorName::name, name);
}
Status cuGetErrorString(Status status, const char** text) {
  return describe(status, &ErrorName::text, text);
}

Status cuDeviceGetCount(int* count) {
  *count = device_count;
  return Call(__func__).started();
}

Status cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return has_device(Call(__func__), ordinal);
}

Status cuDeviceGetName(char* name, int capacity, int device) {
  std::snprintf(name, capacity, "the tests' stand-in, which is no GPU");
  return has_device(Call(__func__), device);
}

Status cuDeviceGetAttribute(int* value, int attribute, int device) {
  if (attribute != 75 && attribute != 76) return error_invalid_value;
  *value = attribute == 75 ? capability_of(device) / 10 : capability_of(device) % 10;
  return has_device(Call(__func__), device);
}

Status cuDevicePrimaryCtxRetain(void** context, int device) {
  if (const Status status = has_device(Call(__func__), device)) return status;
  *context = &contexts.at(device);
  return success;
}

Status cuCtxGetCurrent(void** context) {
  *context = context_stack.empty() ? nullptr : context_stack.back();
  return Call(__func__).started();
}

Status cuCtxPushCurrent_v2(void* context) {
  if (context == nullptr) return error_invalid_context;
  context_stack.push_back(static_cast<int*>(context));
  return Call(__func__).started();
}

Status cuCtxPopCurrent_v2(void** context) {
  if (const Status status = Call(__func__).in_context()) return status;
  if (context != nullptr) *context = context_stack.back();
  context_stack.pop_back();
  return success;
}

Status cuCtxSetCurrent(void* context) {
  if (!context_stack.empty()) context_stack.pop_back();
  return context == nullptr ? success : cuCtxPushCurrent_v2(context);
}

Status cuCtxSynchronize() {
  const Call call(__func__);
  if (const Status status = call.in_context()) return status;
  return break_captures() ? error_capture_unsupported : finish_device();
}

Status cuThreadExchangeStreamCaptureMode(int* mode) {
  std::swap(*mode, capture_mode);
  return success;
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace stand_in
