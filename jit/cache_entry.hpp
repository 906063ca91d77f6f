#pragma once

// A kernel as a file. Its words and strings are those of wire.hpp.
//
//   "ixjit\0\r\n"  checksum of the rest (2 words)  version        every version starts so
//   key (2 words)  microseconds  target  origin  schedule  spec  source  assembly  binary

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "base/digest.hpp"
#include "jit/kernel_cache.hpp"

namespace ixjit {

struct StoredKernel {
  Digest key;
  std::uint64_t compile_microseconds = 0;
  std::string target;
  CompiledKernel compiled;
};

/// Why there is no StoredKernel.
struct EntryFault {
  enum class Kind : std::uint8_t { absent, damaged, other_version };

  Kind kind;
  std::string detail;  ///< a phrase that follows "its entry"
};

using ReadEntry = std::variant<StoredKernel, EntryFault>;

std::string encode_entry(const StoredKernel& kernel);

/// Takes any bytes. `key` is the one that they are filed under.
ReadEntry decode_entry(std::string_view bytes, const Digest& key);

}  // namespace ixjit
