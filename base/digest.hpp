#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

namespace ixjit {

/// A 128-bit hash: wide enough to stand for what it was made from.
struct Digest {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  friend auto operator<=>(const Digest&, const Digest&) = default;

  struct Hash {
    std::size_t operator()(const Digest& digest) const { return digest.low; }
  };
};

Digest digest_of(std::string_view bytes);

/// 32 hexadecimal digits.
std::string to_string(const Digest& digest);

}  // namespace ixjit
