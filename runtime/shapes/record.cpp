#include "runtime/shapes/record.hpp"

#include <algorithm>
#include <array>
#include <string>

namespace ixjit {
namespace {

std::string_view bytes_of(std::span<const std::uint64_t> words) {
  return {reinterpret_cast<const char*>(words.data()), words.size_bytes()};
}

}  // namespace

Digest digest_of(std::span<const std::uint64_t> words) { return digest_of(bytes_of(words)); }

Digest joined(const Digest& a, const Digest& b) {
  return digest_of(std::array{a.high, a.low, b.high, b.low});
}

RecordWords load_record(const CacheFolder& folder, std::string_view format, const Digest& key) {
  const std::string bytes = folder.load_record(joined(digest_of(format), key));
  RecordWords words(bytes.size() / sizeof(std::uint64_t));
  std::copy_n(bytes.data(), std::span(words).size_bytes(), reinterpret_cast<char*>(words.data()));
  return words;
}

void store_record(const CacheFolder& folder, std::string_view format, const Digest& key,
                  std::span<const std::uint64_t> words) {
  folder.store_record(joined(digest_of(format), key), bytes_of(words));
}

}  // namespace ixjit
