#include "jit/cuda/nvrtc_search.hpp"

#include <cstdlib>
#include <dlfcn.h>
#include <glob.h>

namespace ixjit::cuda {
namespace {

void append_matches(std::vector<std::string>& files, const std::string& pattern) {
  glob_t found = {};
  if (glob(pattern.c_str(), 0, nullptr, &found) == 0) {
    files.insert(files.end(), found.gl_pathv, found.gl_pathv + found.gl_pathc);
  }
  globfree(&found);
}

/// A folder's name as a pattern that matches it alone.
std::string escaped(const std::string& folder) {
  std::string pattern;
  for (const char c : folder) {
    if (c == '*' || c == '?' || c == '[' || c == '\\') pattern += '\\';
    pattern += c;
  }
  return pattern;
}

std::string folder_of(const std::string& file) { return file.substr(0, file.rfind('/') + 1); }

}  // namespace

std::vector<std::string> installed_nvrtc_files(int major) {
  std::vector<std::string> roots;
  const auto add_root = [&](const char* variable, const char* below) {
    const char* folder = std::getenv(variable);
    if (folder != nullptr && *folder != '\0') roots.push_back(escaped(folder) + below);
  };
  add_root("CUDA_HOME", "");
  add_root("CUDA_PATH", "");

  // In a wheel this code lies one or two folders below site-packages.
  Dl_info self = {};
  if (dladdr(reinterpret_cast<void*>(&installed_nvrtc_files), &self) != 0 &&
      *self.dli_fname == '/') {
    roots.push_back(escaped(folder_of(self.dli_fname)) + "../nvidia/*");
    roots.push_back(escaped(folder_of(self.dli_fname)) + "../../nvidia/*");
  }
  add_root("VIRTUAL_ENV", "/lib/python*/site-packages/nvidia/*");
  add_root("CONDA_PREFIX", "/lib/python*/site-packages/nvidia/*");
  add_root("CONDA_PREFIX", "");
  roots.emplace_back("/usr/local/cuda*");

  std::vector<std::string> files;
  const std::string file = "libnvrtc.so." + std::to_string(major);
  for (std::string& root : roots) append_matches(files, root.append("/lib*/").append(file));
  append_matches(files, "/usr/lib/*-linux-gnu/" + file);
  return files;
}

void preload_nvrtc_builtins(const std::string& nvrtc_file) {
  std::vector<std::string> files;
  append_matches(files, escaped(folder_of(nvrtc_file)) + "libnvrtc-builtins.so.*.*");
  for (const std::string& file : files) dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
}

}  // namespace ixjit::cuda
