#pragma once

// What the parts of the stand-in share. One lock guards it all.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>

namespace stand_in {

using Status = int;
inline constexpr Status success = 0;
inline constexpr Status error_invalid_value = 1;
inline constexpr Status error_out_of_memory = 2;
inline constexpr Status error_not_initialized = 3;
inline constexpr Status error_invalid_device = 101;
inline constexpr Status error_invalid_image = 200;
inline constexpr Status error_invalid_context = 201;
inline constexpr Status error_no_binary_for_gpu = 209;
inline constexpr Status error_invalid_handle = 400;
inline constexpr Status error_not_found = 500;
inline constexpr Status error_not_ready = 600;
inline constexpr Status error_launch_timeout = 702;
inline constexpr Status error_illegal_instruction = 715;
inline constexpr Status error_capture_unsupported = 900;
inline constexpr Status error_capture_invalidated = 901;

inline constexpr unsigned warp_lanes = 32;
inline constexpr int device_count = 2;
/// Such as 90. The two devices differ, so that a kernel for the wrong one is refused.
int capability_of(int device);

/// Every exported call opens with one. It takes the lock, and counts the call under its name.
class Call {
 public:
  explicit Call(const char* name);

  /// An error before `cuInit`, and in a forked child.
  Status started() const;
  /// The same, and an error if no context is current.
  Status in_context() const;
  /// The same, and an error that breaks every capture, if one is open and this thread has not
  /// declared that such calls are meant.
  Status outside_capture() const;

  /// Of the current context.
  static int device();

 private:
  std::unique_lock<std::recursive_mutex> lock_;
};

/// Work is only queued; it is done when somebody waits for it, as late as a device might do it.
using Work = std::function<Status()>;
Status enqueue(void* stream, Work work);
Status finish(void* stream);
Status finish_device();
/// Tells whether any was open.
bool break_captures();

// Device memory can be touched only between these, so a host that reads it crashes.
void expose_device_memory(int device);
void conceal_device_memory();
bool is_device_memory(const void* address);

}  // namespace stand_in
