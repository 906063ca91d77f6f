#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace ixjit::cuda {

class SharedLibrary;

/// CUDA C++ in, machine code out. Any number of threads may use it.
class Nvrtc {
 public:
  struct Output {
    std::string cubin;
    std::string ptx;
    std::string log;  ///< with each kernel's registers, stack frame and spills
  };

  /// The newest that is installed, or the newest whose code a driver of CUDA `driver_major` loads.
  /// A runtime error that says how to install one.
  static Nvrtc open(std::optional<int> driver_major = std::nullopt);

  /// `arch` is spelled as "sm_90". One that this NVRTC does not know is a value error.
  Output compile(const std::string& source, std::string_view arch) const;

  /// Such as "13.0".
  std::string version() const;

  /// The version and flags: all that a cubin depends on, besides its source and architecture.
  const std::string& identity() const { return identity_; }

 private:
  using Program = struct OpaqueProgram*;

  /// One of a program's outputs.
  struct Getter {
    int (*size)(Program, std::size_t*) = nullptr;
    int (*bytes)(Program, char*) = nullptr;

    std::string binary(Program program) const;
    std::string text(Program program) const;
  };

  explicit Nvrtc(const SharedLibrary& library);

  int (*create_)(Program*, const char*, const char*, int, const char* const*,
                 const char* const*) = nullptr;
  int (*compile_)(Program, int, const char* const*) = nullptr;
  int (*destroy_)(Program*) = nullptr;
  const char* (*describe_)(int) = nullptr;
  Getter cubin_;
  Getter ptx_;
  Getter log_;
  int major_ = 0;
  int minor_ = 0;
  std::string identity_;
};

/// A value error unless `arch` is spelled as "sm_90" and has the warp operations that we use.
void validate_arch(std::string_view arch);

}  // namespace ixjit::cuda
