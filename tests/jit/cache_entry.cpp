#include "jit/cache_entry.hpp"

#include <cstring>
#include <doctest/doctest.h>

using namespace ixjit;

namespace {

const StoredKernel sample{
    {1, 2}, 4200, "znver3", {std::string("\0\1code", 6), {"o", "s", "sp", "ir", "ptx"}}};

bool is_fault(const ReadEntry& entry, EntryFault::Kind kind = EntryFault::Kind::damaged) {
  return std::holds_alternative<EntryFault>(entry) && std::get<EntryFault>(entry).kind == kind;
}

/// Gives altered bytes the checksum that they should have.
std::string resealed(std::string bytes) {
  const Digest checksum = digest_of(std::string_view(bytes).substr(24));
  std::memcpy(&bytes[8], &checksum, sizeof checksum);
  return bytes;
}

}  // namespace

TEST_CASE("an entry reads back as it was written") {
  const auto read = std::get<StoredKernel>(decode_entry(encode_entry(sample), sample.key));
  const KernelNotes& notes = read.compiled.notes;
  CHECK(read.compile_microseconds == 4200);
  CHECK(read.target == "znver3");
  CHECK(read.compiled.binary == sample.compiled.binary);
  CHECK(notes.origin + "|" + notes.schedule + "|" + notes.spec + "|" + notes.source + "|" +
            notes.assembly ==
        "o|s|sp|ir|ptx");
}

TEST_CASE("every truncation, flipped bit and extra byte of an entry is damage") {
  const std::string bytes = encode_entry(sample);
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    CHECK(is_fault(decode_entry(bytes.substr(0, at), sample.key)));
    std::string flipped = bytes;
    flipped[at] = static_cast<char>(flipped[at] ^ 1 << at % 8);
    CHECK(is_fault(decode_entry(flipped, sample.key)));
  }
  CHECK(is_fault(decode_entry(bytes + '\0', sample.key)));
  CHECK(is_fault(decode_entry(bytes, {1, 3})));
}

TEST_CASE("a good checksum excuses neither another version nor a wrong length") {
  std::string bytes = encode_entry(sample);
  ++bytes[24];
  CHECK(is_fault(decode_entry(resealed(bytes), sample.key), EntryFault::Kind::other_version));
  --bytes[24];
  bytes[63] = '\xff';  // the top byte of the first string's length
  CHECK(is_fault(decode_entry(resealed(bytes), sample.key)));
}
