#pragma once

// What is known of shapes is kept beside the kernels, as records of words. All of it only saves
// compiles, so one that is missing, damaged or old counts as empty.

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/digest.hpp"
#include "jit/cache_folder.hpp"

namespace ixjit {

using RecordWords = std::vector<std::uint64_t>;

Digest digest_of(std::span<const std::uint64_t> words);

/// Stands for both.
Digest joined(const Digest& a, const Digest& b);

RecordWords load_record(const CacheFolder& folder, std::string_view format, const Digest& key);
void store_record(const CacheFolder& folder, std::string_view format, const Digest& key,
                  std::span<const std::uint64_t> words);

}  // namespace ixjit
