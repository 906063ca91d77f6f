#pragma once

// How files hold their fields. Words are 64-bit and little-endian; a string is its length and its
// bytes.

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace ixjit {

static_assert(std::endian::native == std::endian::little);

template <class Words>
void append_words(std::string& bytes, const Words& words) {
  bytes.append(reinterpret_cast<const char*>(&words), sizeof words);
}

inline void append_string(std::string& bytes, std::string_view text) {
  append_words(bytes, std::uint64_t{text.size()});
  bytes += text;
}

/// Each of these takes from the front of `bytes`, unless they are too few.
template <class Words>
bool take_words(std::string_view& bytes, Words& words) {
  if (bytes.size() < sizeof words) return false;
  std::memcpy(&words, bytes.data(), sizeof words);
  bytes.remove_prefix(sizeof words);
  return true;
}

inline bool take_string(std::string_view& bytes, std::string& text) {
  std::uint64_t length = 0;
  if (!take_words(bytes, length) || length > bytes.size()) return false;
  text = bytes.substr(0, length);
  bytes.remove_prefix(length);
  return true;
}

}  // namespace ixjit
