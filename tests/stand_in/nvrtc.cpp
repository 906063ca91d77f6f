// Passes every program to the real NVRTC, and puts its source in front of the cubin.

#include <dlfcn.h>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jit/cuda/nvrtc_search.hpp"
#include "tests/stand_in/built_files.hpp"

namespace stand_in {
namespace {

struct Program {
  std::string source;
  std::string image = {};
  std::string ptx = {};
  std::string log = {};
};

void* open_real_nvrtc() {
  for (const int major : {13, 12}) {
    for (const std::string& file : ixjit::cuda::installed_nvrtc_files(major)) {
      ixjit::cuda::preload_nvrtc_builtins(file);
      if (void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
    }
  }
  return nullptr;
}

void* real_nvrtc() {
  static void* const library = open_real_nvrtc();
  return library;
}

template <class Result = int, class... Arguments>
Result call_real(const std::string& name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(real_nvrtc(), name.c_str()))(
      arguments...);
}

std::string output_of(void* program, const std::string& getter) {
  std::size_t size = 0;
  call_real(getter + "Size", program, &size);
  std::string bytes(size, '\0');
  if (size > 0) call_real(getter, program, bytes.data());
  return bytes;
}

int compile(Program& program, int count, const char* const* options) {
  int major = 0;
  int minor = 0;
  call_real("nvrtcVersion", &major, &minor);
  std::string recipe = std::to_string(major) + "." + std::to_string(minor) + program.source;
  std::string arch;
  std::vector<const char*> known;
  for (int k = 0; k < count; ++k) {
    const std::string_view option = options[k];
    recipe += option;
    if (option != "--no-cache" || std::pair(major, minor) >= std::pair(12, 9)) {
      known.push_back(options[k]);
    }
    if (option.starts_with("--gpu-architecture=")) arch = option.substr(option.find('=') + 1);
  }
  if (const auto image = read_file(built_file(recipe, ".image"))) {
    program.image = *image;
    program.ptx = read_file(built_file(recipe, ".ptx")).value_or("");
    program.log = read_file(built_file(recipe, ".log")).value_or("");
    return 0;
  }

  void* real = nullptr;
  call_real("nvrtcCreateProgram", &real, program.source.c_str(), "ixjit.cu", 0, nullptr, nullptr);
  const int status =
      call_real("nvrtcCompileProgram", real, static_cast<int>(known.size()), known.data());
  program.log = output_of(real, "nvrtcGetProgramLog");
  if (status == 0) {
    program.ptx = output_of(real, "nvrtcGetPTX");
    program.image = std::string(image_magic) + arch + '\n' + program.source + '\0' +
                    output_of(real, "nvrtcGetCUBIN");
    write_file(built_file(recipe, ".log"), program.log);
    write_file(built_file(recipe, ".ptx"), program.ptx);
    write_file(built_file(recipe, ".image"), program.image);
  }
  call_real("nvrtcDestroyProgram", &real);
  return status;
}

int give_size(const std::string& bytes, std::size_t* size) {
  *size = bytes.size();
  return 0;
}

int give(const std::string& bytes, char* to) {
  bytes.copy(to, bytes.size());
  return 0;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

/// A version that no real NVRTC has keeps these images apart from real cubins in a kernel cache.
int nvrtcVersion(int* major, int* minor) {
  if (real_nvrtc() == nullptr) return 1;
  *major = 99;
  *minor = 0;
  return 0;
}

const char* nvrtcGetErrorString(int status) {
  return call_real<const char*>("nvrtcGetErrorString", status);
}

int nvrtcCreateProgram(void** program, const char* source, const char* /*name*/, int /*headers*/,
                       const char* const* /*texts*/, const char* const* /*names*/) {
  *program = new Program{source};
  return 0;
}

int nvrtcDestroyProgram(void** program) {
  delete static_cast<Program*>(*program);
  return 0;
}

int nvrtcCompileProgram(void* program, int count, const char* const* options) {
  return compile(*static_cast<Program*>(program), count, options);
}

int nvrtcGetCUBINSize(void* p, std::size_t* size) {
  return give_size(static_cast<Program*>(p)->image, size);
}
int nvrtcGetCUBIN(void* p, char* to) { return give(static_cast<Program*>(p)->image, to); }
int nvrtcGetPTXSize(void* p, std::size_t* size) {
  return give_size(static_cast<Program*>(p)->ptx, size);
}
int nvrtcGetPTX(void* p, char* to) { return give(static_cast<Program*>(p)->ptx, to); }
int nvrtcGetProgramLogSize(void* p, std::size_t* size) {
  return give_size(static_cast<Program*>(p)->log, size);
}
int nvrtcGetProgramLog(void* p, char* to) { return give(static_cast<Program*>(p)->log, to); }

}  // extern "C"
#pragma GCC visibility pop

}  // namespace stand_in
