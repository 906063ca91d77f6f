#pragma once

// The layouts that the DLPack specification fixes. Distributions still ship the header of 0.6,
// which has no versions, flags, `bool` or 8-bit floats.

#include <cstdint>

namespace ixjit::python::dl {

struct Version {
  std::uint32_t major;
  std::uint32_t minor;
};

// NOLINTNEXTLINE(performance-enum-size): the specification fixes it
enum class DeviceType : std::int32_t { cpu = 1, cuda = 2, cuda_host = 3, cuda_managed = 13 };

struct Device {
  DeviceType type;
  std::int32_t index;
};

enum class Code : std::uint8_t {
  integer = 0,
  unsigned_integer = 1,
  floating = 2,
  bfloat = 4,
  complex = 5,
  boolean = 6,
  float8_e4m3fn = 10,
  float8_e5m2 = 12,
};

struct DataType {
  Code code;
  std::uint8_t bits;
  std::uint16_t lanes = 1;

  friend bool operator==(const DataType&, const DataType&) = default;
};

struct Tensor {
  void* data;
  Device device;
  std::int32_t rank;
  DataType dtype;
  std::int64_t* shape;
  std::int64_t* strides;
  std::uint64_t byte_offset;
};

/// What a capsule holds before 1.0.
struct Legacy {
  static constexpr const char* capsule_name = "dltensor";

  Tensor tensor;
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
  Tensor tensor;
};

/// A library's `__dlpack_c_exchange_api__`: exchange with no Python call and no stream order.
/// Each function returns 0, or sets a Python exception.
struct ExchangeApi {
  static constexpr const char* capsule_name = "dlpack_exchange_api";

  Version version;
  const ExchangeApi* older;
  void* allocate;
  void* share;
  int (*adopt)(Versioned* tensor, void** object);
  int (*describe)(void* object, Tensor* tensor);  ///< may be null
  void* current_stream;
};

inline constexpr Version version{1, 1};

}  // namespace ixjit::python::dl
