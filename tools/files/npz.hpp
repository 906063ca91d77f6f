#pragma once

// NumPy's .npz files: a zip archive of .npy files, compressed or not.

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "tools/files/archive.hpp"
#include "tools/files/output_files.hpp"
#include "tools/files/source.hpp"

namespace ixjit::tools {

/// Gives `use` the .npy file of one key. If that reads all of it, its checksum is compared.
void open_npz(const std::string& path, const std::optional<std::string>& key,
              const std::function<void(Source&)>& use);

/// An archive with `members`. If it `keeps_others`, it has the rest of the one at `path` too.
OutputFile npz_file(const std::string& path, std::span<const Member> members, bool keeps_others,
                    bool compresses);

}  // namespace ixjit::tools
