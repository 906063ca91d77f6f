#include "jit/cuda/shared_library.hpp"

#include <dlfcn.h>
#include <link.h>
#include <utility>

#include "base/fail.hpp"

namespace ixjit::cuda {

SharedLibrary::SharedLibrary(std::string path)
    : path_(std::move(path)), handle_(dlopen(path_.c_str(), RTLD_NOW | RTLD_LOCAL)) {}

std::string SharedLibrary::file() const {
  const link_map* loaded = nullptr;
  return dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) == 0 ? loaded->l_name
                                                                            : path_;
}

void* SharedLibrary::find(const char* name) const {
  void* symbol = dlsym(handle_, name);
  if (symbol == nullptr) {
    fail(ErrorKind::runtime, "{} lacks {}; ixjit needs CUDA 12.1 or later", path_, name);
  }
  return symbol;
}

}  // namespace ixjit::cuda
