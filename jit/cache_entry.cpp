#include "jit/cache_entry.hpp"

#include <array>

#include "jit/wire.hpp"

namespace ixjit {
namespace {

constexpr std::string_view entry_magic("ixjit\0\r\n", 8);
constexpr std::uint64_t entry_version = 1;

template <class Kernel>
auto strings_of(Kernel& kernel) {
  auto& notes = kernel.compiled.notes;
  return std::array{&kernel.target, &notes.origin,   &notes.schedule,        &notes.spec,
                    &notes.source,  &notes.assembly, &kernel.compiled.binary};
}

EntryFault damage(const char* detail) { return {EntryFault::Kind::damaged, detail}; }

}  // namespace

std::string encode_entry(const StoredKernel& kernel) {
  std::string body;
  append_words(body, entry_version);
  append_words(body, kernel.key);
  append_words(body, kernel.compile_microseconds);
  for (const std::string* text : strings_of(kernel)) append_string(body, *text);
  std::string bytes(entry_magic);
  append_words(bytes, digest_of(body));
  return bytes + body;
}

ReadEntry decode_entry(std::string_view bytes, const Digest& key) {
  if (bytes.empty()) return damage("is empty");
  if (!bytes.starts_with(entry_magic)) return damage("is not in ixjit's format");
  bytes.remove_prefix(entry_magic.size());
  Digest checksum;
  std::uint64_t version = 0;
  if (!take_words(bytes, checksum) || checksum != digest_of(bytes) || !take_words(bytes, version)) {
    return damage("is cut short or altered");
  }
  if (version != entry_version) {
    return EntryFault{EntryFault::Kind::other_version, "is from another version of ixjit"};
  }
  StoredKernel kernel;
  bool whole = take_words(bytes, kernel.key) && take_words(bytes, kernel.compile_microseconds);
  for (std::string* text : strings_of(kernel)) whole = whole && take_string(bytes, *text);
  if (!whole || !bytes.empty()) return damage("is malformed");
  if (kernel.key != key) return damage("belongs to another key");
  return kernel;
}

}  // namespace ixjit
