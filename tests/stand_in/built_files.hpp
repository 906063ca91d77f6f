#pragma once

// What the compilers made of a source is kept, so that a second test run compiles nothing.

#include <optional>
#include <string>
#include <string_view>

namespace stand_in {

/// The path of the file that stands for `recipe`, in $IXJIT_STAND_IN_CACHE or the build folder.
std::string built_file(const std::string& recipe, const std::string& suffix);

/// A name beside `path` that no other process or thread uses.
std::string draft_of(const std::string& path);

std::optional<std::string> read_file(const std::string& path);

/// The file appears whole or not at all.
void write_file(const std::string& path, const std::string& bytes);

/// Opens what the stand-in's NVRTC gives as a cubin. The architecture, a line break, the source and
/// a zero follow, then the real cubin.
inline constexpr std::string_view image_magic = "ixjit stand-in image\n";

}  // namespace stand_in
