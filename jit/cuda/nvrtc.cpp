#include "jit/cuda/nvrtc.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>
#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "jit/cuda/nvrtc_search.hpp"
#include "jit/cuda/shared_library.hpp"

namespace ixjit::cuda {
namespace {

constexpr int newest_nvrtc_major = 13;
/// The first with 32 KiB of kernel parameters.
constexpr std::pair oldest_nvrtc{12, 1};
/// From here on NVRTC keeps a cache of its own, whose hits leave the log empty.
constexpr std::pair first_caching_nvrtc{12, 9};
/// Volta brought `__match_any_sync`.
constexpr int oldest_arch = 70;
constexpr int nvrtc_invalid_option = 5;

/// A fused chain must round as the unfused one does, hence no FMA.
constexpr std::array nvrtc_flags = {"--std=c++17", "--fmad=false", "--device-int128",
                                    "--ptxas-options=-v"};

}  // namespace

Nvrtc Nvrtc::open(std::optional<int> driver_major) {
  const int newest = std::min(driver_major.value_or(newest_nvrtc_major), newest_nvrtc_major);
  for (int major = newest; major >= oldest_nvrtc.first; --major) {
    std::vector<std::string> files = installed_nvrtc_files(major);
    files.insert(files.begin(), fmt::format("libnvrtc.so.{}", major));
    for (const std::string& file : files) {
      const SharedLibrary library(file);
      if (!library) continue;
      preload_nvrtc_builtins(library.file());
      Nvrtc nvrtc(library);
      if (std::pair(nvrtc.major_, nvrtc.minor_) >= oldest_nvrtc) return nvrtc;
    }
  }
  fail(ErrorKind::runtime,
       "CUDA needs NVRTC, and none from 12.1 to {}.x was found; run `pip install {}`, or set "
       "CUDA_HOME to a CUDA toolkit",
       newest, newest == 12 ? "nvidia-cuda-nvrtc-cu12" : "nvidia-cuda-nvrtc");
}

Nvrtc::Nvrtc(const SharedLibrary& library) {
  library.bind(create_, "nvrtcCreateProgram");
  library.bind(compile_, "nvrtcCompileProgram");
  library.bind(destroy_, "nvrtcDestroyProgram");
  library.bind(describe_, "nvrtcGetErrorString");
  library.bind(cubin_.size, "nvrtcGetCUBINSize");
  library.bind(cubin_.bytes, "nvrtcGetCUBIN");
  library.bind(ptx_.size, "nvrtcGetPTXSize");
  library.bind(ptx_.bytes, "nvrtcGetPTX");
  library.bind(log_.size, "nvrtcGetProgramLogSize");
  library.bind(log_.bytes, "nvrtcGetProgramLog");

  int (*read_version)(int*, int*) = nullptr;
  library.bind(read_version, "nvrtcVersion");
  read_version(&major_, &minor_);
  identity_ = "nvrtc " + version();
  for (const char* flag : nvrtc_flags) identity_.append(" ").append(flag);
}

std::string Nvrtc::version() const { return fmt::format("{}.{}", major_, minor_); }

std::string Nvrtc::Getter::binary(Program program) const {
  std::size_t count = 0;
  if (size(program, &count) != 0) return {};
  std::string output(count, '\0');
  return bytes(program, output.data()) == 0 ? output : std::string();
}

std::string Nvrtc::Getter::text(Program program) const {
  std::string output = binary(program);
  output.resize(std::min(output.size(), output.find('\0')));
  return output;
}

Nvrtc::Output Nvrtc::compile(const std::string& source, std::string_view arch) const {
  const std::string target = fmt::format("--gpu-architecture={}", arch);
  std::vector<const char*> flags(nvrtc_flags.begin(), nvrtc_flags.end());
  flags.push_back(target.c_str());
  if (std::pair(major_, minor_) >= first_caching_nvrtc) flags.push_back("--no-cache");

  Program program = nullptr;
  int status = create_(&program, source.c_str(), "ixjit.cu", 0, nullptr, nullptr);
  if (status != 0) fail(ErrorKind::runtime, "NVRTC could not start: {}", describe_(status));
  const std::unique_ptr<Program, int (*)(Program*)> owner(&program, destroy_);

  status = compile_(program, static_cast<int>(flags.size()), flags.data());
  if (status == nvrtc_invalid_option) {
    fail(ErrorKind::value, "NVRTC {} cannot compile for {}: {}", version(), arch,
         log_.text(program));
  }
  if (status != 0) {
    fail(ErrorKind::runtime, "NVRTC {} failed on a kernel for {} with {}:\n{}", version(), arch,
         describe_(status), log_.text(program));
  }
  Output output{cubin_.binary(program), ptx_.text(program), log_.text(program)};
  ensure(!output.cubin.empty(), "NVRTC gave no cubin");
  return output;
}

void validate_arch(std::string_view arch) {
  int number = 0;
  const char* end = arch.data() + arch.size();
  if (!arch.starts_with("sm_") || std::from_chars(arch.data() + 3, end, number).ptr != end ||
      number < oldest_arch) {
    fail(ErrorKind::value, "'{}' is not a GPU architecture from sm_{} on, such as sm_90", arch,
         oldest_arch);
  }
}

}  // namespace ixjit::cuda
