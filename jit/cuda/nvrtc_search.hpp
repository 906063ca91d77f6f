#pragma once

#include <string>
#include <vector>

namespace ixjit::cuda {

/// The files of NVRTC's major version `major` in toolkits and in NVIDIA's pip packages, best first.
std::vector<std::string> installed_nvrtc_files(int major);

/// NVRTC opens its built-ins by name alone, which fails in a folder that the loader does not know.
void preload_nvrtc_builtins(const std::string& nvrtc_file);

}  // namespace ixjit::cuda
