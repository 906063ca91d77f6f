#pragma once

// A Runtime's settings as people write and read them. Not installed.

#include <cstdint>
#include <ixjit/runtime.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ixjit {
inline namespace internal {

/// Reads a size such as `500M` or `1G`, in powers of 1,024.
IXJIT_API std::uint64_t parse_size(std::string_view text);

/// Versions, CPU, threads, GPUs and cache folder, as a label and a value each.
IXJIT_API std::vector<std::pair<std::string, std::string>> info();

}  // namespace internal
}  // namespace ixjit
