#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ixjit::tools {

struct OutputFile {
  std::string path;  ///< `-` is standard output
  std::vector<std::string_view> parts;
};

/// Whether writing both would leave only the second.
bool is_same_output(const std::string& a, const std::string& b);

/// Replaces all of the files or, on any failure or Ctrl-C, none. A symbolic link is followed, and a
/// file keeps its permissions. A pipe or device cannot be put back, so those are written when all
/// else is ready.
void write_outputs(const std::vector<OutputFile>& files);

}  // namespace ixjit::tools
