#include "base/out_of_memory.hpp"

#include <ixjit/error.hpp>
#include <sys/mman.h>

namespace ixjit {
namespace {

/// Copies share its message. It is never destroyed, since threads may run on as the process exits.
const Error* const out_of_memory = new Error(ErrorKind::memory, "out of host memory");

}  // namespace

void fail_out_of_memory() { throw Error(*out_of_memory); }

void require_free_memory(std::size_t bytes) {
  // Not malloc, whose thresholds would adapt to a block of this size.
  void* mapping = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) fail_out_of_memory();
  munmap(mapping, bytes);
}

}  // namespace ixjit
