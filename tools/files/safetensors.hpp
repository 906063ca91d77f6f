#pragma once

// A .safetensors file: the length of a JSON header, that header, and the tensors' bytes.

#include <optional>
#include <span>
#include <string>

#include "tools/files/archive.hpp"
#include "tools/files/output_files.hpp"
#include "tools/files/source.hpp"

namespace ixjit::tools {

/// Reads up to the data of one tensor.
Stored open_safetensors(FileSource& source, const std::optional<std::string>& key);

/// A file with `members`, and with the metadata and the other tensors of `old`, which may be null.
OutputFile safetensors_file(const std::string& path, std::span<const Member> members,
                            FileSource* old);

}  // namespace ixjit::tools
