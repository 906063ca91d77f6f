#include "base/out_of_memory.hpp"

#include <ixjit/error.hpp>
#include <memory>
#include <sys/mman.h>
#include <vector>

namespace ixjit {
namespace {

/// Copies share its message. It is never destroyed, since threads may run on as the process exits.
const Error* const out_of_memory = new Error(ErrorKind::memory, "out of host memory");

/// Code is loaded into mappings of its own.
constexpr std::size_t least_mappable_bytes = std::size_t{1} << 20;

bool can_map(std::size_t bytes) {
  void* mapping = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return mapping != MAP_FAILED && munmap(mapping, bytes) == 0;
}

}  // namespace

void fail_out_of_memory() { throw Error(*out_of_memory); }

void require_free_memory(std::size_t bytes) try {
  if (can_map(bytes)) return;
  // A few small blocks can keep whole heaps mapped after all else in them was freed, as when a huge
  // expression has been refused. Only malloc can give that memory out.
  constexpr std::size_t piece_bytes = std::size_t{64} << 10;
  std::vector<std::unique_ptr<std::byte[]>> pieces(bytes / piece_bytes);
  for (auto& piece : pieces) piece = std::make_unique_for_overwrite<std::byte[]>(piece_bytes);
  if (!can_map(least_mappable_bytes)) fail_out_of_memory();
} catch (const std::bad_alloc&) {
  fail_out_of_memory();
}

}  // namespace ixjit
