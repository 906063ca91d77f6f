#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace ixjit::tools {

struct OutputFile {
  std::string path;  ///< `-` is standard output
  std::vector<std::string_view> parts = {};
  std::vector<std::shared_ptr<const void>> owners = {};

  /// Each gives bytes that last as long as this does: these, or those of a file.
  std::string_view keep(std::string bytes);
  std::string_view keep_mapped(const std::string& source);
};

/// Whether writing both would leave only the second.
bool is_same_output(const std::string& a, const std::string& b);

/// Replaces all of the files or, on any failure or Ctrl-C, none. A symbolic link is followed, and a
/// file keeps its permissions. A pipe or device cannot be put back, so those are written when all
/// else is ready.
void write_outputs(const std::vector<OutputFile>& files);

}  // namespace ixjit::tools
