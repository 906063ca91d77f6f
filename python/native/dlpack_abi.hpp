#pragma once

// The layouts that DLPack 1 fixes for Python's capsules. Distributions still ship the header of
// 0.6, which has no versions or flags.

#include <cstdint>
#include <dlpack/dlpack.h>

namespace ixjit::python::dl {

struct Version {
  std::uint32_t major;
  std::uint32_t minor;
};

/// What a capsule holds before 1.0.
struct Legacy {
  static constexpr const char* capsule_name = "dltensor";

  DLTensor tensor;
  void* context;
  void (*deleter)(Legacy*);
};

/// What a capsule holds from 1.0 on.
struct Versioned {
  static constexpr const char* capsule_name = "dltensor_versioned";
  static constexpr std::uint64_t read_only = 1;
  static constexpr std::uint64_t copied = 2;

  Version version;
  void* context;
  void (*deleter)(Versioned*);
  std::uint64_t flags;
  DLTensor tensor;
};

/// A library's `__dlpack_c_exchange_api__`: exchange with no Python call and no stream order.
/// Each function returns 0, or sets a Python exception.
struct ExchangeApi {
  static constexpr const char* capsule_name = "dlpack_exchange_api";

  Version version;
  const ExchangeApi* older;
  /// It sets no exception, but calls `report`.
  int (*allocate)(DLTensor* like, Versioned** made, void* context,
                  void (*report)(void* context, const char* kind, const char* message));
  void* share;
  int (*adopt)(Versioned* tensor, void** object);
  int (*describe)(void* object, DLTensor* tensor);  ///< may be null
  int (*current_stream)(DLDeviceType kind, std::int32_t index, void** stream);
};

inline constexpr Version version{1, 1};

}  // namespace ixjit::python::dl
