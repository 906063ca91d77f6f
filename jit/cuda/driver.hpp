#pragma once

// The part of CUDA's driver API that we call, declared here so that building needs no toolkit.
// tests/jit/cuda/driver.cpp holds these declarations against cuda.h where there is one.

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace ixjit::cuda {

using Status = int;
using DeviceAddress = unsigned long long;
using ContextHandle = void*;
using StreamHandle = void*;
using ModuleHandle = void*;
using FunctionHandle = void*;
using GraphHandle = void*;
using EventHandle = void*;
using UserObjectHandle = void*;

// Each is named as in cuda.h, without its prefix.
inline constexpr Status error_out_of_memory = 2;
inline constexpr Status error_not_initialized = 3;
inline constexpr Status error_not_ready = 600;
inline constexpr int device_attribute_compute_capability_major = 75;
inline constexpr int device_attribute_compute_capability_minor = 76;
inline constexpr int pointer_attribute_memory_type = 2;
inline constexpr int pointer_attribute_device_pointer = 3;
inline constexpr int pointer_attribute_is_managed = 8;
inline constexpr int pointer_attribute_device_ordinal = 9;
inline constexpr unsigned memorytype_host = 1;
inline constexpr unsigned memorytype_device = 2;
inline constexpr unsigned memhostalloc_portable = 1;
inline constexpr unsigned memhostalloc_devicemap = 2;
inline constexpr unsigned stream_non_blocking = 1;
inline constexpr std::uintptr_t stream_legacy = 1;
inline constexpr std::uintptr_t stream_per_thread = 2;
inline constexpr int stream_capture_status_none = 0;
inline constexpr int stream_capture_status_active = 1;
inline constexpr int stream_capture_mode_relaxed = 2;
inline constexpr unsigned event_disable_timing = 2;
inline constexpr unsigned user_object_no_destructor_sync = 1;
inline constexpr unsigned graph_user_object_move = 1;

/// The driver library, started. There is one a process, since that is how the driver works.
struct Driver {
  /// A runtime error if there is none, if it cannot start, or in a child forked after it started.
  static const Driver& get();

  /// Whether this is such a child, where no call is safe.
  static bool lost_to_fork();

  /// Throws unless `status` is success. `doing` completes "CUDA failed to".
  void check(Status status, std::string_view doing) const;

  int version = 0;  ///< 12010 for CUDA 12.1

  Status (*init)(unsigned flags);
  Status (*driver_get_version)(int* version);
  Status (*get_error_name)(Status status, const char** name);
  Status (*get_error_string)(Status status, const char** text);

  Status (*device_get_count)(int* count);
  Status (*device_get)(int* device, int ordinal);
  Status (*device_get_name)(char* name, int capacity, int device);
  Status (*device_get_attribute)(int* value, int attribute, int device);
  Status (*device_primary_ctx_retain)(ContextHandle* context, int device);

  Status (*ctx_get_current)(ContextHandle* context);
  Status (*ctx_push_current)(ContextHandle context);
  Status (*ctx_pop_current)(ContextHandle* context);
  Status (*ctx_synchronize)();

  Status (*module_load_data)(ModuleHandle* module, const void* image);
  Status (*module_get_function)(FunctionHandle* function, ModuleHandle module, const char* name);
  Status (*module_unload)(ModuleHandle module);
  Status (*launch_kernel)(FunctionHandle function, unsigned grid_x, unsigned grid_y,
                          unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                          unsigned shared_bytes, StreamHandle stream, void** parameters,
                          void** extra);

  Status (*mem_alloc)(DeviceAddress* address, std::size_t bytes);
  Status (*mem_free)(DeviceAddress address);
  Status (*mem_host_alloc)(void** address, std::size_t bytes, unsigned flags);
  Status (*memcpy_async)(DeviceAddress destination, DeviceAddress source, std::size_t bytes,
                         StreamHandle stream);
  Status (*memset_d32_async)(DeviceAddress address, unsigned word, std::size_t words,
                             StreamHandle stream);
  Status (*pointer_get_attributes)(unsigned count, int* attributes, void** values,
                                   DeviceAddress address);

  Status (*stream_create)(StreamHandle* stream, unsigned flags);
  Status (*stream_synchronize)(StreamHandle stream);
  Status (*stream_get_capture_info)(StreamHandle stream, int* status, std::uint64_t* id,
                                    GraphHandle* graph, const void** dependencies,
                                    std::size_t* dependency_count);
  Status (*thread_exchange_stream_capture_mode)(int* mode);
  Status (*event_create)(EventHandle* event, unsigned flags);
  Status (*event_record)(EventHandle event, StreamHandle stream);
  Status (*event_query)(EventHandle event);
  Status (*event_destroy)(EventHandle event);
  Status (*user_object_create)(UserObjectHandle* object, void* payload, void (*destroy)(void*),
                               unsigned references, unsigned flags);
  Status (*graph_retain_user_object)(GraphHandle graph, UserObjectHandle object, unsigned count,
                                     unsigned flags);
};

}  // namespace ixjit::cuda
